import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Map;
import java.util.function.IntFunction;

/**
 * Runs a port of a sample: {@code java Race NAME SIZE WARMUPS RUNS}. The program's output goes to
 * stdout once, and the nanoseconds of each run after the warm-up go to stderr.
 */
public final class Race {
    private static final Map<String, IntFunction<String>> PORTS = Map.of(
            "nbody", NBody::run,
            "spectral-norm", SpectralNorm::run,
            "fannkuch", Fannkuch::run,
            "binary-trees", BinaryTrees::run,
            "raytracer", RayTracer::run);

    public static void main(String[] args) {
        IntFunction<String> port = PORTS.get(args[0]);
        int size = Integer.parseInt(args[1]);
        int warmups = Integer.parseInt(args[2]);
        int runs = Integer.parseInt(args[3]);
        String first = null;
        for (int run = 0; run < warmups + runs; run++) {
            long start = System.nanoTime();
            String output = port.apply(size);
            long elapsed = System.nanoTime() - start;
            if (first == null) first = output;
            if (!output.equals(first)) throw new AssertionError("the output changed between runs");
            if (run >= warmups) System.err.println(elapsed);
        }
        System.out.print(first);
    }

    /** A line as {@code println!("{:.9}")} prints it; {@code String.format} rounds differently. */
    static String nineDecimals(double value) {
        return new BigDecimal(value).setScale(9, RoundingMode.HALF_EVEN).toPlainString() + "\n";
    }
}
