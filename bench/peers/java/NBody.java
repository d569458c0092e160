/** The sample {@code nbody}. */
final class NBody {
    static final double SOLAR_MASS = 4.0 * Math.PI * Math.PI;
    static final double DAYS_PER_YEAR = 365.24;

    static final class Body {
        double x, y, z, vx, vy, vz, mass;

        Body(double x, double y, double z, double vx, double vy, double vz, double mass) {
            this.x = x;
            this.y = y;
            this.z = z;
            this.vx = vx * DAYS_PER_YEAR;
            this.vy = vy * DAYS_PER_YEAR;
            this.vz = vz * DAYS_PER_YEAR;
            this.mass = mass * SOLAR_MASS;
        }

        void push(double dx, double dy, double dz, double scale) {
            vx += dx * scale;
            vy += dy * scale;
            vz += dz * scale;
        }
    }

    static String run(int steps) {
        Body[] bodies = solarSystem();
        String before = Race.nineDecimals(energy(bodies));
        for (int step = 0; step < steps; step++) advance(bodies, 0.01);
        return before + Race.nineDecimals(energy(bodies));
    }

    static Body[] solarSystem() {
        Body sun = new Body(0, 0, 0, 0, 0, 0, 1);
        Body[] planets = {
            new Body(4.84143144246472082945e+00, -1.16032004402742839362e+00, -1.03622044471123109494e-01,
                1.66007664274403694959e-03, 7.69901118419740425025e-03, -6.90460016972063023554e-05, 9.54791938424326609124e-04),
            new Body(8.34336671824457987790e+00, 4.12479856412430479374e+00, -4.03523417114321381099e-01,
                -2.76742510726862411081e-03, 4.99852801234917238946e-03, 2.30417297573763929463e-05, 2.85885980666130812119e-04),
            new Body(1.28943695621391310164e+01, -1.51111514016986312525e+01, -2.23307578892655734682e-01,
                2.96460137564761618037e-03, 2.37847173959480950187e-03, -2.96589568540237556131e-05, 4.36624404335156298062e-05),
            new Body(1.53796971148509165498e+01, -2.59193146099879641146e+01, 1.79258772950371181757e-01,
                2.68067772490389322511e-03, 1.62824170038242295431e-03, -9.51592254519715870971e-05, 5.15138902046611451304e-05),
        };
        for (Body planet : planets) sun.push(planet.vx, planet.vy, planet.vz, -planet.mass / SOLAR_MASS);
        return new Body[] {sun, planets[0], planets[1], planets[2], planets[3]};
    }

    static void advance(Body[] bodies, double dt) {
        for (int i = 0; i < bodies.length; i++) {
            Body a = bodies[i];
            for (int j = i + 1; j < bodies.length; j++) {
                Body b = bodies[j];
                double dx = a.x - b.x, dy = a.y - b.y, dz = a.z - b.z;
                double squared = dx * dx + dy * dy + dz * dz;
                double pull = dt / (squared * Math.sqrt(squared));
                a.push(dx, dy, dz, -b.mass * pull);
                b.push(dx, dy, dz, a.mass * pull);
            }
        }
        for (Body body : bodies) {
            body.x += dt * body.vx;
            body.y += dt * body.vy;
            body.z += dt * body.vz;
        }
    }

    static double energy(Body[] bodies) {
        double total = 0;
        for (int i = 0; i < bodies.length; i++) {
            Body a = bodies[i];
            total += 0.5 * a.mass * (a.vx * a.vx + a.vy * a.vy + a.vz * a.vz);
            for (int j = i + 1; j < bodies.length; j++) {
                Body b = bodies[j];
                double dx = a.x - b.x, dy = a.y - b.y, dz = a.z - b.z;
                total -= a.mass * b.mass / Math.sqrt(dx * dx + dy * dy + dz * dz);
            }
        }
        return total;
    }
}
