#include "tensors.h"

static size_t element_size(thaw_dtype dtype) {
    switch (dtype) {
    case THAW_FLOAT64:
    case THAW_INT64:
    case THAW_UINT64:
        return 8;
    case THAW_FLOAT32:
    case THAW_INT32:
    case THAW_UINT32:
        return 4;
    case THAW_FLOAT16:
    case THAW_BFLOAT16:
    case THAW_INT16:
    case THAW_UINT16:
        return 2;
    default:
        return 1;
    }
}

static size_t data_size(const thaw_tensor *t) {
    return thaw_tensor_count(t) * element_size(thaw_tensor_dtype(t));
}

static thaw_tensor *create_like(jni_call *c, jobject tensor) {
    thaw_dtype dtype = (thaw_dtype)jni_int_field(c, tensor, "code");
    jlongArray sizes = jni_object_field(c, tensor, "shape", "[J");
    size_t rank = jni_length(c, sizes);
    int64_t *shape = jni_allocate(c, rank, sizeof *shape);
    if (shape && rank > 0)
        (*c->env)->GetLongArrayRegion(c->env, sizes, 0, (jsize)rank, shape);
    jni_drop(c, sizes);
    thaw_tensor *t = NULL;
    JNI_TRY(c, thaw_tensor_create(&t, dtype, shape, (int)rank, &c->error));
    return t;
}

static void read_strings(jni_call *c, thaw_tensor *t, jobject tensor) {
    jobjectArray strings = jni_object_field(c, tensor, "strings", "[[B");
    for (size_t i = 0; i < thaw_tensor_count(t) && jni_ok(c); i++) {
        jbyteArray element = jni_element(c, strings, i);
        size_t size;
        const char *bytes = jni_bytes(c, element, &size);
        jni_drop(c, element);
        JNI_TRY(c, thaw_tensor_set_string(t, i, bytes, size, &c->error));
    }
    jni_drop(c, strings);
}

static void read_numbers(jni_call *c, thaw_tensor *t, jobject tensor) {
    jbyteArray data = jni_object_field(c, tensor, "data", "[B");
    if (data && data_size(t) > 0)
        (*c->env)->GetByteArrayRegion(c->env, data, 0, (jsize)data_size(t), thaw_tensor_data(t));
    jni_drop(c, data);
    if (thaw_tensor_dtype(t) != THAW_BOOL)
        return;
    uint8_t *flags = thaw_tensor_data(t); /* A buffer can have put any byte there. */
    for (size_t i = 0; i < thaw_tensor_count(t); i++)
        flags[i] = flags[i] != 0;
}

thaw_tensor *jni_tensor(jni_call *c, jobject tensor) {
    thaw_tensor *t = tensor ? create_like(c, tensor) : NULL;
    if (t && thaw_tensor_dtype(t) == THAW_STRING)
        read_strings(c, t, tensor);
    else if (t)
        read_numbers(c, t, tensor);
    return t;
}

thaw_tensors *jni_tensors(jni_call *c, jobject named) {
    size_t count;
    const char *const *names = jni_strings_field(c, named, "names", &count);
    jobjectArray tensors = jni_object_field(c, named, "tensors", "[Lio/thaw/Tensor;");
    thaw_tensors *set = NULL;
    JNI_TRY(c, thaw_tensors_create(&set, &c->error));
    for (size_t i = 0; i < count && jni_ok(c); i++) {
        jobject tensor = jni_element(c, tensors, i);
        thaw_tensor *t = jni_tensor(c, tensor);
        jni_drop(c, tensor);
        if (jni_ok(c))
            c->status = thaw_tensors_add(set, names[i], t, &c->error);
        else
            thaw_tensor_free(t);
    }
    jni_drop(c, tensors);
    return set;
}

static jobject new_tensor(jni_call *c, const thaw_tensor *t) {
    bool strings = thaw_tensor_dtype(t) == THAW_STRING;
    jlongArray shape = jni_new_longs(c, thaw_tensor_shape(t), (size_t)thaw_tensor_rank(t));
    jbyteArray data = strings ? NULL : jni_new_bytes(c, thaw_tensor_data(t), data_size(t));
    jobject made = jni_new(c, "io/thaw/Tensor", "(I[J[B)V", thaw_tensor_dtype(t), shape, data);
    jni_drop(c, shape);
    jni_drop(c, data);
    for (size_t i = 0; strings && i < thaw_tensor_count(t) && jni_ok(c); i++) {
        size_t size;
        const char *bytes = thaw_tensor_string(t, i, &size);
        jbyteArray element = jni_new_bytes(c, bytes, size);
        jni_invoke(c, made, "adopt", "(I[B)V", (jint)i, element);
        jni_drop(c, element);
    }
    return made;
}

jobject jni_new_tensors(jni_call *c, const thaw_tensors *set) {
    jobject map = set ? jni_new(c, "java/util/LinkedHashMap", "()V") : NULL;
    for (size_t i = 0; map && i < thaw_tensors_count(set); i++) {
        jobject tensor = new_tensor(c, thaw_tensors_at(set, i));
        jbyteArray name = jni_new_string(c, thaw_tensors_name(set, i));
        jni_invoke(c, tensor, "enter", "(Ljava/util/Map;[B)V", map, name);
        jni_drop(c, name);
        jni_drop(c, tensor);
    }
    return map;
}
