import java.util.Arrays;

/** The sample {@code spectral-norm}. */
final class SpectralNorm {
    static String run(int n) {
        double[] u = new double[n], v = new double[n], between = new double[n];
        Arrays.fill(u, 1.0);
        for (int round = 0; round < 10; round++) {
            times(u, between);
            transposedTimes(between, v);
            times(v, between);
            transposedTimes(between, u);
        }
        return Race.nineDecimals(Math.sqrt(dot(u, v) / dot(v, v)));
    }

    static double entry(long row, long column) {
        long diagonal = row + column;
        return 1.0 / (diagonal * (diagonal + 1) / 2 + row + 1);
    }

    static void times(double[] vector, double[] product) {
        for (int row = 0; row < product.length; row++) {
            double sum = 0;
            for (int column = 0; column < vector.length; column++) sum += entry(row, column) * vector[column];
            product[row] = sum;
        }
    }

    static void transposedTimes(double[] vector, double[] product) {
        for (int column = 0; column < product.length; column++) {
            double sum = 0;
            for (int row = 0; row < vector.length; row++) sum += entry(row, column) * vector[row];
            product[column] = sum;
        }
    }

    static double dot(double[] a, double[] b) {
        double sum = 0;
        for (int i = 0; i < a.length; i++) sum += a[i] * b[i];
        return sum;
    }
}
