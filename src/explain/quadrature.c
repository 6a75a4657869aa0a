/* Gauss-Legendre quadrature over [0, 1]: n points integrate a polynomial of degree 2n - 1 exactly.
 * It does not use libm, so the bits are the same everywhere. */

#define GBTI_PI 3.14159265358979323846
#define GBTI_NEWTON_STEPS 5

/* Good enough, from 0 to pi, to start Newton's method. */
static double gbti_rough_cosine(double angle) {
    double cosine = 1;
    for (int n = 24; n > 0; n -= 2) {
        cosine = 1 - gbti_mul(cosine, angle * angle) / (n * (n - 1));
    }
    return cosine;
}

/* Returns the Legendre polynomial of a degree above 0, and sets `slope` to its derivative. */
static double gbti_legendre(uint32_t degree, double x, double *slope) {
    double previous = 1;
    double value = x;
    for (uint32_t n = 1; n < degree; n++) {
        double next = (gbti_mul((2.0 * n + 1) * x, value) - gbti_mul(n, previous)) / (n + 1);
        previous = value;
        value = next;
    }
    *slope = degree * (gbti_mul(x, value) - previous) / (gbti_mul(x, x) - 1);
    return value;
}

static void gbti_gauss_legendre(uint32_t count, double *abscissas, float *weights) {
    for (uint32_t i = 0; i < count; i++) {
        double x = gbti_rough_cosine(GBTI_PI * (i + 0.75) / (count + 0.5));
        double slope = 0;
        for (int step = 0; step < GBTI_NEWTON_STEPS; step++) {
            double value = gbti_legendre(count, x, &slope);
            x -= value / slope;
        }
        abscissas[i] = (1 + x) / 2;
        weights[i] = (float)(1 / ((1 - gbti_mul(x, x)) * slope * slope));
    }
}
