/* The native methods of io.thaw.Layers. */
#include "call.h"

JNI_METHOD(jlong, Layers, create, jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    thaw_sequential *layers = NULL;
    JNI_TRY(&c, thaw_sequential_create(&layers, &c.error));
    jni_end(&c);
    return jni_address(layers);
}

JNI_METHOD(void, Layers, free, jlong layers) {
    thaw_sequential_free(jni_pointer(layers));
}

JNI_METHOD(void, Layers, add, jlong layers, jobject layer, jlong encoder) {
    jni_call c;
    jni_begin(&c, env, NULL);
    thaw_layer l = THAW_LAYER_INIT;
    l.kind = (thaw_layer_kind)jni_int_field(&c, layer, "kind");
    l.name = jni_string_field(&c, layer, "name");
    l.units = jni_int_field(&c, layer, "units");
    l.activation = jni_string_field(&c, layer, "activation");
    l.no_bias = jni_bool_field(&c, layer, "noBias");
    l.vocabulary = jni_int_field(&c, layer, "vocabulary");
    l.window[0] = jni_int_field(&c, layer, "firstWindow");
    l.window[1] = jni_int_field(&c, layer, "secondWindow");
    l.strides[0] = jni_int_field(&c, layer, "firstStride");
    l.strides[1] = jni_int_field(&c, layer, "secondStride");
    l.same_padding = jni_bool_field(&c, layer, "samePadding");
    l.rate = jni_double_field(&c, layer, "rate");
    l.epsilon = jni_double_field(&c, layer, "epsilon");
    l.momentum = jni_double_field(&c, layer, "momentum");
    l.scale = jni_double_field(&c, layer, "scale");
    l.offset = jni_double_field(&c, layer, "offset");
    l.encoder = jni_pointer(encoder);
    l.per_token = jni_bool_field(&c, layer, "perToken");
    JNI_TRY(&c, thaw_sequential_add(jni_pointer(layers), &l, &c.error));
    jni_end(&c);
}

/* `shape` may be null, and `examples` 0. */
JNI_METHOD(jlong, Layers, build, jlong layers, jlongArray shape, jlong examples, jlong seed,
           jlong max_memory) {
    jni_call c;
    jni_begin(&c, env, NULL);
    size_t rank = jni_length(&c, shape);
    int64_t *sizes = shape ? jni_allocate(&c, rank, sizeof *sizes) : NULL;
    if (sizes)
        (*env)->GetLongArrayRegion(env, shape, 0, (jsize)rank, sizes);
    thaw_build_options how = THAW_BUILD_OPTIONS_INIT;
    how.input_shape = sizes;
    how.input_rank = (int)rank;
    how.examples = jni_pointer(examples);
    how.seed = (uint64_t)seed;
    how.max_memory = (uint64_t)max_memory;
    thaw_model *model = NULL;
    JNI_TRY(&c, thaw_sequential_build(&model, jni_pointer(layers), &how, &c.error));
    jni_end(&c);
    return jni_address(model);
}
