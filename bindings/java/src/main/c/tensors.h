/* Copies between the library's tensors and io.thaw.Tensor, which lives on the Java heap. */
#ifndef THAW_JNI_TENSORS_H
#define THAW_JNI_TENSORS_H

#include "call.h"

/* From a Tensor, and from a NamedTensors. Free the result, whether or not the call has failed. */
thaw_tensor *jni_tensor(jni_call *c, jobject tensor);
thaw_tensors *jni_tensors(jni_call *c, jobject named);

/* To a Map<String, Tensor> in the set's order; null for NULL. */
jobject jni_new_tensors(jni_call *c, const thaw_tensors *set);

#endif
