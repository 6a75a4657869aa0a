/* The special functions that objectives need. Like those of rules/maths/maths.h, they round the
 * same everywhere. */

#define GBTI_LOG_ROOT_TWO_PI 0.9189385332046728
#define GBTI_ROOT_TWO_PI 2.5066282746310007

GBTI_HOST_DEVICE double gbti_tanh(double x) {
    const double saturated = 20;
    double size = fabs(x);
    if (size > saturated) {
        return x < 0 ? -1 : 1;
    }
    double grown = gbti_expm1(gbti_mul(2, size));
    double value = grown / (grown + 2);
    return x < 0 ? -value : value;
}

/* For positive x, to 1e-14 of the result or of 1. Stirling's series needs a large argument, and
 * gamma(x + 1) = x gamma(x) provides one. */
GBTI_HOST_DEVICE double gbti_lgamma(double x) {
    double product = 1;
    while (x < 12) {
        product = gbti_mul(product, x);
        x += 1;
    }
    double inverse_square = 1 / gbti_mul(x, x);
    double series = gbti_mul_add(inverse_square, 1.0 / 1188, -1.0 / 1680);
    series = gbti_mul_add(inverse_square, series, 1.0 / 1260);
    series = gbti_mul_add(inverse_square, series, -1.0 / 360);
    series = gbti_mul_add(inverse_square, series, 1.0 / 12);
    double rest = GBTI_LOG_ROOT_TWO_PI + series / x - x - gbti_log(product);
    return gbti_mul_add(x - 0.5, gbti_log(x), rest);
}

/* Most counts are small, and a table spares them two logarithms. */
GBTI_HOST_DEVICE double gbti_log_factorial(double count) {
    static const double of_small[12] = {
        0,
        0,
        0.6931471805599453,
        1.791759469228055,
        3.1780538303479458,
        4.787491742782046,
        6.579251212010101,
        8.525161361065415,
        10.60460290274525,
        12.801827480081469,
        15.104412573075516,
        17.502307845873887,
    };
    return count < 12 && count == (int)count ? of_small[(int)count] : gbti_lgamma(count + 1);
}

GBTI_HOST_DEVICE double gbti_normal_density(double z) {
    return gbti_exp(gbti_mul(gbti_mul(z, z), -0.5)) / GBTI_ROOT_TWO_PI;
}

/* The normal distribution's tail beyond z >= 0 over its density at z, to 13 digits. Unlike erf, it
 * keeps them far out. (z + 4) times the ratio is smooth in t = (z - 4) / (z + 4), and this is the
 * polynomial through its values at the 20 Chebyshev points, highest power first. */
GBTI_HOST_DEVICE double gbti_mills_ratio(double z) {
    static const double coefficients[20] = {
        3.3045966474722765e-08,  -5.695340941848114e-08, -3.7263318865277864e-07,
        4.076232058467936e-07,   2.534227627527154e-06,  -1.2900159934137676e-06,
        -1.4818005668369741e-05, 1.6048370169546511e-06, 8.808440793495444e-05,
        -4.702656760127654e-06,  -0.0005792662348929062, 0.00033422365827887355,
        0.004087855204933565,    -0.008722292113322802,  -0.01890045082425184,
        0.15139176206857802,     -0.46754096299947756,   0.9704095548749293,
        -1.5237709108199775,     1.8932190633084487,
    };
    double scale = 1 / (z + 4);
    double t = gbti_mul(z - 4, scale);
    double square = gbti_mul(t, t);
    double odd = 0;
    double even = 0;
    for (size_t i = 0; i < GBTI_COUNT_OF(coefficients); i += 2) {
        odd = gbti_mul_add(square, odd, coefficients[i]);
        even = gbti_mul_add(square, even, coefficients[i + 1]);
    }
    return gbti_mul(gbti_mul_add(t, odd, even), scale);
}
