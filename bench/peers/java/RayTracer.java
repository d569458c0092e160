/** The sample {@code raytracer}. */
final class RayTracer {
    static final double FAR = 1e30;
    static final double NEAR = 1e-6;
    static final int BOUNCES = 4;

    record Vector(double x, double y, double z) {
        Vector plus(Vector other) { return new Vector(x + other.x, y + other.y, z + other.z); }
        Vector minus(Vector other) { return new Vector(x - other.x, y - other.y, z - other.z); }
        Vector times(double factor) { return new Vector(x * factor, y * factor, z * factor); }
        double dot(Vector other) { return x * other.x + y * other.y + z * other.z; }
        Vector unit() { return times(1.0 / Math.sqrt(dot(this))); }
    }

    record Ray(Vector origin, Vector direction) {}

    record Sphere(Vector center, double radius, Vector color, double shine) {
        double distance(Ray ray) {
            Vector toCenter = center.minus(ray.origin);
            double along = toCenter.dot(ray.direction);
            double depth = radius * radius - toCenter.dot(toCenter) + along * along;
            if (depth < 0) return FAR;
            double distance = along - Math.sqrt(depth);
            return distance > NEAR ? distance : FAR;
        }
    }

    final Sphere[] spheres = new Sphere[10];
    final Vector toSun = new Vector(-1, 2, -1.5).unit();
    final Vector sky = new Vector(0.4, 0.6, 0.9);

    RayTracer() {
        spheres[0] = new Sphere(new Vector(0, -1001, 6), 1000, new Vector(0.6, 0.6, 0.5), 0.2);
        for (int i = 0; i < 9; i++) {
            double column = i % 3, row = i / 3;
            Vector center = new Vector(2 * column - 2, 0.7 * row - 0.3, 4 + 2 * row);
            spheres[i + 1] = new Sphere(center, 0.7, new Vector(0.2 + 0.4 * column, 0.9 - 0.3 * row, 0.5), 0.3 + 0.2 * row);
        }
    }

    static String run(int side) {
        RayTracer scene = new RayTracer();
        long brightness = 0;
        int digest = 0;
        for (int row = 0; row < side; row++) {
            for (int column = 0; column < side; column++) {
                double x = (column + 0.5) / side - 0.5, y = 0.4 - (row + 0.5) / side;
                Vector color = scene.trace(new Ray(new Vector(0, 1, -1), new Vector(x, y, 0.9).unit()));
                int red = (int) (color.x * 255), green = (int) (color.y * 255), blue = (int) (color.z * 255);
                brightness += red + green + blue;
                digest = digest * 31 + (red << 16 | green << 8 | blue);
            }
        }
        return side + " by " + side + " pixels, brightness " + brightness + ", digest " + Integer.toHexString(digest) + "\n";
    }

    boolean isBlocked(Ray ray) {
        for (Sphere sphere : spheres) {
            if (sphere.distance(ray) < FAR) return true;
        }
        return false;
    }

    Vector trace(Ray ray) {
        Vector color = new Vector(0, 0, 0);
        double weight = 1;
        for (int bounce = 0; bounce < BOUNCES; bounce++) {
            Sphere nearest = null;
            double least = FAR;
            for (Sphere sphere : spheres) {
                double distance = sphere.distance(ray);
                if (distance < least) {
                    least = distance;
                    nearest = sphere;
                }
            }
            if (nearest == null) {
                color = color.plus(sky.times(weight));
                break;
            }
            Vector point = ray.origin.plus(ray.direction.times(least));
            Vector normal = point.minus(nearest.center).unit();
            double facing = normal.dot(toSun);
            boolean lit = facing > 0 && !isBlocked(new Ray(point, toSun));
            double light = lit ? 0.1 + 0.9 * facing : 0.1;
            color = color.plus(nearest.color.times(light * weight * (1 - nearest.shine)));
            weight *= nearest.shine;
            ray = new Ray(point, ray.direction.minus(normal.times(2 * ray.direction.dot(normal))));
        }
        return color;
    }
}
