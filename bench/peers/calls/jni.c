/* The native methods of Calls.java. */
#include <jni.h>

JNIEXPORT jint JNICALL Java_Calls_nativeStep(JNIEnv *env, jclass class, jint value) { return value * 2 % 8; }

JNIEXPORT jint JNICALL Java_Calls_nativeStepMethod(JNIEnv *env, jobject self, jint value) { return value * 2 % 8; }
