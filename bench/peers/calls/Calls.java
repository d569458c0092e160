import java.util.function.LongToIntFunction;

/**
 * The loops of the sample {@code calls}, in Java: {@code java Calls LIBRARY COUNT}. Prints a line
 * for each: kernel, kind, nanoseconds a call, result.
 */
public final class Calls {
    interface Stepper {
        int step(int value);
    }

    static final class North implements Stepper { public int step(int value) { return value * 2 % 8; } }
    static final class East implements Stepper { public int step(int value) { return value * 2 % 8; } }
    static final class South implements Stepper { public int step(int value) { return value * 2 % 8; } }
    static final class West implements Stepper { public int step(int value) { return value * 2 % 8; } }

    static volatile Stepper[] hiddenSteppers = {new North(), new East(), new South(), new West()};
    static volatile int hiddenSalt = 1;

    static int step(int value) { return value * 2 % 8; }

    int stepMethod(int value) { return value * 2 % 8; }

    static native int nativeStep(int value);

    native int nativeStepMethod(int value);

    public static void main(String[] args) {
        System.load(args[0]);
        long n = Long.parseLong(args[1]);
        measure("latency raw", Calls::latencyRaw, n);
        measure("latency static", Calls::latencyStatic, n);
        measure("latency instance", Calls::latencyInstance, n);
        measure("latency virtual", Calls::latencyVirtual, n);
        measure("latency megamorphic", Calls::latencyMegamorphic, n);
        measure("latency native-static", Calls::latencyNativeStatic, n);
        measure("latency native-instance", Calls::latencyNativeInstance, n);
        measure("throughput raw", Calls::throughputRaw, n);
        measure("throughput static", Calls::throughputStatic, n);
        measure("throughput instance", Calls::throughputInstance, n);
        measure("throughput virtual", Calls::throughputVirtual, n);
        measure("throughput megamorphic", Calls::throughputMegamorphic, n);
        measure("throughput native-static", Calls::throughputNativeStatic, n);
        measure("throughput native-instance", Calls::throughputNativeInstance, n);
    }

    /** Many short runs come first, so that the whole method is compiled and not only its running loop. */
    static void measure(String name, LongToIntFunction kernel, long n) {
        for (int warmup = 0; warmup < 20_000; warmup++) kernel.applyAsInt(500);
        kernel.applyAsInt(n);
        long start = System.nanoTime();
        int result = kernel.applyAsInt(n);
        System.out.println(name + " " + (double) (System.nanoTime() - start) / n + " " + result);
    }

    static int latencyRaw(long n) {
        int salt = hiddenSalt, value = 0;
        for (long i = 0; i < n; i++) value = (value ^ salt) * 2 % 8;
        return value;
    }

    static int throughputRaw(long n) {
        int total = 0;
        for (long i = 0; i < n; i++) total += ((int) i) * 2 % 8;
        return total;
    }

    static int latencyStatic(long n) {
        int salt = hiddenSalt, value = 0;
        for (long i = 0; i < n; i++) value = step(value ^ salt);
        return value;
    }

    static int throughputStatic(long n) {
        int total = 0;
        for (long i = 0; i < n; i++) total += step((int) i);
        return total;
    }

    static int latencyInstance(long n) {
        Calls counter = new Calls();
        int salt = hiddenSalt, value = 0;
        for (long i = 0; i < n; i++) value = counter.stepMethod(value ^ salt);
        return value;
    }

    static int throughputInstance(long n) {
        Calls counter = new Calls();
        int total = 0;
        for (long i = 0; i < n; i++) total += counter.stepMethod((int) i);
        return total;
    }

    static int latencyVirtual(long n) {
        Stepper stepper = hiddenSteppers[0];
        int salt = hiddenSalt, value = 0;
        for (long i = 0; i < n; i++) value = stepper.step(value ^ salt);
        return value;
    }

    static int throughputVirtual(long n) {
        Stepper stepper = hiddenSteppers[0];
        int total = 0;
        for (long i = 0; i < n; i++) total += stepper.step((int) i);
        return total;
    }

    static int latencyMegamorphic(long n) {
        Stepper[] steppers = hiddenSteppers;
        int salt = hiddenSalt, value = 0;
        for (long i = 0; i < n; i++) value = steppers[(int) i & 3].step(value ^ salt);
        return value;
    }

    static int throughputMegamorphic(long n) {
        Stepper[] steppers = hiddenSteppers;
        int total = 0;
        for (long i = 0; i < n; i++) total += steppers[(int) i & 3].step((int) i);
        return total;
    }

    static int latencyNativeStatic(long n) {
        int salt = hiddenSalt, value = 0;
        for (long i = 0; i < n; i++) value = nativeStep(value ^ salt);
        return value;
    }

    static int throughputNativeStatic(long n) {
        int total = 0;
        for (long i = 0; i < n; i++) total += nativeStep((int) i);
        return total;
    }

    static int latencyNativeInstance(long n) {
        Calls counter = new Calls();
        int salt = hiddenSalt, value = 0;
        for (long i = 0; i < n; i++) value = counter.nativeStepMethod(value ^ salt);
        return value;
    }

    static int throughputNativeInstance(long n) {
        Calls counter = new Calls();
        int total = 0;
        for (long i = 0; i < n; i++) total += counter.nativeStepMethod((int) i);
        return total;
    }
}
