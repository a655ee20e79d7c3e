/* The library's option structs, from their Java classes. */
#ifndef THAW_JNI_OPTIONS_H
#define THAW_JNI_OPTIONS_H

#include "call.h"

thaw_open_options jni_open_options(jni_call *c, jobject load_options);
thaw_save_options jni_save_options(jni_call *c, jobject save_options);

#endif
