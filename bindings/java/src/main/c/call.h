/* One call from Java, and what every native method needs during it.
 *
 * A native method runs between jni_begin() and jni_end(). The first failure sticks, be it a Java
 * exception or the library's error: after it, every helper here does nothing and returns zero or
 * NULL. So a method converts all its arguments, and then calls the library in JNI_TRY().
 *
 * Text crosses as byte[] of real UTF-8, which io.thaw.Utf8 makes and reads. No class is held
 * between calls, so a class loader that is done with thaw can be collected. */
#ifndef THAW_JNI_CALL_H
#define THAW_JNI_CALL_H

#include <jni.h>
#include <thaw/thaw.h>

/* Heads the definition of a static native method of the class io.thaw.`owner`. */
#define JNI_METHOD(result, owner, name, ...)                                                       \
    JNIEXPORT result JNICALL Java_io_thaw_##owner##_##name(JNIEnv *, jclass, __VA_ARGS__);         \
    JNIEXPORT result JNICALL Java_io_thaw_##owner##_##name(                                        \
        JNIEnv *env __attribute__((unused)), jclass owner_class __attribute__((unused)),           \
        __VA_ARGS__)

typedef struct jni_call {
    JNIEnv *env;
    jobject callbacks; /* An io.thaw.Callbacks, or NULL. */
    thaw_status status;
    thaw_error error; /* To pass to the library. */
    struct jni_block *blocks;
    struct jni_call *outer; /* The call whose callback made this one. */
    int64_t polled_at;
} jni_call;

void jni_begin(jni_call *c, JNIEnv *env, jobject callbacks);
bool jni_ok(const jni_call *c);

/* Makes a call of the library, which is given `&c->error`, unless something has failed. Convert
 * its arguments beforehand, since that can fail too. */
#define JNI_TRY(c, call) (jni_ok(c) ? (void)((c)->status = (call)) : (void)0)

/* Throws the error, unless an exception came first. Returns false if the caller will get either:
 * what was to be returned must then be freed, for a callback can throw in a call that succeeds. */
bool jni_end(jni_call *c);

/* This thread's innermost call. Callbacks run on the caller's thread, so they need no `user`. */
jni_call *jni_current(void);

static inline void *jni_pointer(jlong address) {
    return (void *)(intptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static inline jlong jni_address(const void *pointer) {
    return (jlong)(intptr_t)pointer;
}

/* From Java. Null gives NULL or 0, and memory lasts until jni_end(). */

void *jni_allocate(jni_call *c, size_t count, size_t item_size); /* Zeroed. */
size_t jni_length(jni_call *c, jarray array);
jobject jni_element(jni_call *c, jobjectArray array, size_t index);

/* A copy with a closing NUL. `size` may be NULL. */
const char *jni_bytes(jni_call *c, jbyteArray bytes, size_t *size);
const char *jni_string(jni_call *c, jbyteArray bytes);
const char *const *jni_strings(jni_call *c, jobjectArray strings, size_t *count);

/* `pairs` may be null. */
const thaw_text *jni_texts(jni_call *c, jobjectArray texts, jobjectArray pairs, size_t *count);

/* An object's fields, by name; for options. The last two are a byte[] and a byte[][]. */
bool jni_bool_field(jni_call *c, jobject object, const char *name);
int jni_int_field(jni_call *c, jobject object, const char *name);
int64_t jni_long_field(jni_call *c, jobject object, const char *name);
double jni_double_field(jni_call *c, jobject object, const char *name);
jobject jni_object_field(jni_call *c, jobject object, const char *name, const char *signature);
const char *jni_string_field(jni_call *c, jobject object, const char *name);
const char *const *jni_strings_field(jni_call *c, jobject object, const char *name, size_t *count);

/* To Java. These give local references, which a loop or a callback must jni_drop(). */

jbyteArray jni_new_bytes(jni_call *c, const void *bytes, size_t size);
jbyteArray jni_new_string(jni_call *c, const char *string);
jlongArray jni_new_longs(jni_call *c, const int64_t *values, size_t count);
jfloatArray jni_new_floats(jni_call *c, const float *values, size_t count);
jobject jni_new(jni_call *c, const char *class_name, const char *signature, ...);
void jni_drop(jni_call *c, jobject reference);

/* Ends the call with a string from the library as its result, and frees that. */
jbyteArray jni_end_with_string(jni_call *c, char *string);

/* Calls a method that returns nothing. Returns jni_ok(). */
bool jni_invoke(jni_call *c, jobject object, const char *name, const char *signature, ...);

/* The library's callbacks, which go to the current call's io.thaw.Callbacks. An exception in one
 * cancels the call, and reaches its caller. So does an interrupt of the thread. */
void jni_notice(void *user, const char *message);
bool jni_progress(void *user, const char *what, uint64_t done, uint64_t total);
bool jni_cancelled(void *user);

#endif
