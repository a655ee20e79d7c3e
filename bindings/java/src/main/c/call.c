#include "call.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The library asks between any two ops whether to stop; Java is asked only this often. */
enum { POLL_MILLISECONDS = 5 };

typedef struct jni_block {
    struct jni_block *next;
    max_align_t data[];
} jni_block;

static _Thread_local jni_call *current;

static int64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void jni_begin(jni_call *c, JNIEnv *env, jobject callbacks) {
    c->env = env;
    c->callbacks = callbacks;
    c->status = THAW_OK;
    c->blocks = NULL;
    c->outer = current;
    c->polled_at = 0;
    current = c;
}

jni_call *jni_current(void) {
    return current;
}

static bool thrown(const jni_call *c) {
    return (*c->env)->ExceptionCheck(c->env);
}

bool jni_ok(const jni_call *c) {
    return !thrown(c) && c->status == THAW_OK;
}

static void *fail_memory(jni_call *c, const char *message) {
    c->status = THAW_ERROR_MEMORY;
    snprintf(c->error.message, sizeof c->error.message, "%s", message);
    return NULL;
}

static void throw_error(jni_call *c) {
    JNIEnv *env = c->env;
    jint status = (jint)c->status;
    c->status = THAW_OK;
    jbyteArray message = jni_new_string(c, c->error.message);
    jclass owner = message ? (*env)->FindClass(env, "io/thaw/ThawException") : NULL;
    jmethodID raise = owner ? (*env)->GetStaticMethodID(env, owner, "raise", "(I[B)V") : NULL;
    if (raise)
        (*env)->CallStaticVoidMethod(env, owner, raise, status, message);
}

bool jni_end(jni_call *c) {
    if (!thrown(c) && c->status != THAW_OK)
        throw_error(c);
    for (jni_block *next; c->blocks; c->blocks = next) {
        next = c->blocks->next;
        free(c->blocks);
    }
    current = c->outer;
    return !thrown(c);
}

void *jni_allocate(jni_call *c, size_t count, size_t item_size) {
    if (!jni_ok(c))
        return NULL;
    size_t size;
    bool overflow = __builtin_mul_overflow(count, item_size, &size) ||
                    __builtin_add_overflow(size, sizeof(jni_block), &size);
    jni_block *block = overflow ? NULL : calloc(1, size);
    if (!block)
        return fail_memory(c, "out of memory");
    block->next = c->blocks;
    c->blocks = block;
    return block->data;
}

size_t jni_length(jni_call *c, jarray array) {
    return array && jni_ok(c) ? (size_t)(*c->env)->GetArrayLength(c->env, array) : 0;
}

jobject jni_element(jni_call *c, jobjectArray array, size_t index) {
    if (!array || !jni_ok(c))
        return NULL;
    return (*c->env)->GetObjectArrayElement(c->env, array, (jsize)index);
}

const char *jni_bytes(jni_call *c, jbyteArray bytes, size_t *size) {
    size_t length = jni_length(c, bytes);
    char *copy = bytes ? jni_allocate(c, length + 1, 1) : NULL;
    if (copy)
        (*c->env)->GetByteArrayRegion(c->env, bytes, 0, (jsize)length, (jbyte *)copy);
    if (size)
        *size = length;
    return copy;
}

const char *jni_string(jni_call *c, jbyteArray bytes) {
    return jni_bytes(c, bytes, NULL);
}

static const char *bytes_at(jni_call *c, jobjectArray array, size_t index, size_t *size) {
    jbyteArray element = jni_element(c, array, index);
    const char *copy = jni_bytes(c, element, size);
    jni_drop(c, element);
    return copy;
}

const char *const *jni_strings(jni_call *c, jobjectArray strings, size_t *count) {
    *count = jni_length(c, strings);
    const char **copies = strings ? jni_allocate(c, *count, sizeof *copies) : NULL;
    for (size_t i = 0; copies && i < *count; i++)
        copies[i] = bytes_at(c, strings, i, NULL);
    return copies;
}

const thaw_text *jni_texts(jni_call *c, jobjectArray texts, jobjectArray pairs, size_t *count) {
    *count = jni_length(c, texts);
    thaw_text *rows = jni_allocate(c, *count, sizeof *rows);
    for (size_t i = 0; rows && i < *count; i++) {
        rows[i].text = bytes_at(c, texts, i, &rows[i].text_size);
        rows[i].pair = bytes_at(c, pairs, i, &rows[i].pair_size);
    }
    return rows;
}

static jfieldID find_field(jni_call *c, jobject object, const char *name, const char *signature) {
    if (!object || !jni_ok(c))
        return NULL;
    jclass owner = (*c->env)->GetObjectClass(c->env, object);
    jfieldID field = (*c->env)->GetFieldID(c->env, owner, name, signature);
    jni_drop(c, owner);
    return field;
}

bool jni_bool_field(jni_call *c, jobject object, const char *name) {
    jfieldID field = find_field(c, object, name, "Z");
    return field && (*c->env)->GetBooleanField(c->env, object, field);
}

int jni_int_field(jni_call *c, jobject object, const char *name) {
    jfieldID field = find_field(c, object, name, "I");
    return field ? (*c->env)->GetIntField(c->env, object, field) : 0;
}

int64_t jni_long_field(jni_call *c, jobject object, const char *name) {
    jfieldID field = find_field(c, object, name, "J");
    return field ? (*c->env)->GetLongField(c->env, object, field) : 0;
}

double jni_double_field(jni_call *c, jobject object, const char *name) {
    jfieldID field = find_field(c, object, name, "D");
    return field ? (*c->env)->GetDoubleField(c->env, object, field) : 0;
}

jobject jni_object_field(jni_call *c, jobject object, const char *name, const char *signature) {
    jfieldID field = find_field(c, object, name, signature);
    return field ? (*c->env)->GetObjectField(c->env, object, field) : NULL;
}

const char *jni_string_field(jni_call *c, jobject object, const char *name) {
    jbyteArray bytes = jni_object_field(c, object, name, "[B");
    const char *copy = jni_string(c, bytes);
    jni_drop(c, bytes);
    return copy;
}

const char *const *jni_strings_field(jni_call *c, jobject object, const char *name, size_t *count) {
    jobjectArray strings = jni_object_field(c, object, name, "[[B");
    const char *const *copies = jni_strings(c, strings, count);
    jni_drop(c, strings);
    return copies;
}

static bool fits_array(jni_call *c, size_t count) {
    if (jni_ok(c) && count > INT32_MAX)
        fail_memory(c, "a result is too large for a Java array; ask for fewer rows at a time");
    return jni_ok(c);
}

jbyteArray jni_new_bytes(jni_call *c, const void *bytes, size_t size) {
    jbyteArray array = fits_array(c, size) ? (*c->env)->NewByteArray(c->env, (jsize)size) : NULL;
    if (array && size > 0)
        (*c->env)->SetByteArrayRegion(c->env, array, 0, (jsize)size, bytes);
    return array;
}

jbyteArray jni_new_string(jni_call *c, const char *string) {
    return string ? jni_new_bytes(c, string, strlen(string)) : NULL;
}

jlongArray jni_new_longs(jni_call *c, const int64_t *values, size_t count) {
    jlongArray array = fits_array(c, count) ? (*c->env)->NewLongArray(c->env, (jsize)count) : NULL;
    if (array && count > 0)
        (*c->env)->SetLongArrayRegion(c->env, array, 0, (jsize)count, values);
    return array;
}

jfloatArray jni_new_floats(jni_call *c, const float *values, size_t count) {
    jfloatArray array =
        fits_array(c, count) ? (*c->env)->NewFloatArray(c->env, (jsize)count) : NULL;
    if (array && count > 0)
        (*c->env)->SetFloatArrayRegion(c->env, array, 0, (jsize)count, values);
    return array;
}

jobject jni_new(jni_call *c, const char *class_name, const char *signature, ...) {
    JNIEnv *env = c->env;
    jclass owner = jni_ok(c) ? (*env)->FindClass(env, class_name) : NULL;
    jmethodID constructor = owner ? (*env)->GetMethodID(env, owner, "<init>", signature) : NULL;
    va_list arguments;
    va_start(arguments, signature);
    jobject made = constructor ? (*env)->NewObjectV(env, owner, constructor, arguments) : NULL;
    va_end(arguments);
    jni_drop(c, owner);
    return jni_ok(c) ? made : NULL;
}

void jni_drop(jni_call *c, jobject reference) {
    if (reference)
        (*c->env)->DeleteLocalRef(c->env, reference);
}

jbyteArray jni_end_with_string(jni_call *c, char *string) {
    jbyteArray result = jni_new_string(c, string);
    thaw_string_free(string);
    jni_end(c);
    return result;
}

bool jni_invoke(jni_call *c, jobject object, const char *name, const char *signature, ...) {
    if (!object || !jni_ok(c))
        return jni_ok(c);
    JNIEnv *env = c->env;
    jclass owner = (*env)->GetObjectClass(env, object);
    jmethodID method = (*env)->GetMethodID(env, owner, name, signature);
    jni_drop(c, owner);
    va_list arguments;
    va_start(arguments, signature);
    if (method)
        (*env)->CallVoidMethodV(env, object, method, arguments);
    va_end(arguments);
    return jni_ok(c);
}

void jni_notice(void *user, const char *message) {
    (void)user;
    jni_call *c = jni_current();
    jbyteArray bytes = jni_new_string(c, message);
    jni_invoke(c, c->callbacks, "notice", "([B)V", bytes);
    jni_drop(c, bytes);
}

bool jni_progress(void *user, const char *what, uint64_t done, uint64_t total) {
    jni_call *c = jni_current();
    jbyteArray bytes = jni_new_string(c, what);
    jni_invoke(c, c->callbacks, "progress", "([BJJ)V", bytes, (jlong)done, (jlong)total);
    jni_drop(c, bytes);
    return !jni_cancelled(user);
}

bool jni_cancelled(void *user) {
    (void)user;
    jni_call *c = jni_current();
    if (!c) /* Not the caller's thread. The library promises better, but a JVM is at stake. */
        return false;
    int64_t now = milliseconds();
    if (now - c->polled_at >= POLL_MILLISECONDS) {
        c->polled_at = now;
        jni_invoke(c, c->callbacks, "poll", "()V");
    }
    return thrown(c);
}
