/* Accelerated failure time: ln(time) is the margin plus noise, which is `aft_scale` times a draw z
 * from a standard distribution. A row's time is known exactly, or to lie between two bounds. */

#define GBTI_AFT_LARGEST_DERIVATIVE 15
#define GBTI_AFT_LEAST_HESSIAN 1e-16
#define GBTI_AFT_LARGEST_LOSS 27.631021115928547 /* that of a likelihood of 1e-12 */
/* Below this, an interval's probability is too near underflow to divide by. */
#define GBTI_AFT_LEAST_MASS 1e-280

/* The bounds as values of z. Either may be infinite. */
typedef struct gbti_aft_bounds {
    double lower, upper;
} gbti_aft_bounds;

GBTI_HOST_DEVICE gbti_aft_bounds gbti_aft_interval(const gbti_objective_config *config,
                                                   const gbti_meta_info *info, size_t row,
                                                   float margin) {
    double lower = (gbti_log(info->labels[row]) - margin) / config->aft_scale;
    gbti_aft_bounds interval = {lower, lower};
    if (info->label_upper[row] != info->labels[row]) {
        interval.upper = (gbti_log(info->label_upper[row]) - margin) / config->aft_scale;
    }
    return interval;
}

/* A distribution at one value of z. Each tail is found apart, since 1 less the other would round
 * a small one to nothing. */
typedef struct gbti_noise {
    double density;
    double decay, curvature; /* the first two derivatives of -ln(density) */
    double below, above;
} gbti_noise;

GBTI_HOST_DEVICE gbti_noise gbti_symmetric_noise(int distribution, double z) {
    gbti_noise noise = {0, z, 1, 0, 0};
    double tail = 0;
    if (distribution == GBTI_AFT_NORMAL) {
        noise.density = gbti_normal_density(z);
        tail = gbti_mul(noise.density, gbti_mills_ratio(fabs(z)));
    } else {
        tail = 1 / (1 + gbti_exp(fabs(z)));
        noise.density = gbti_mul(tail, 1 - tail);
        noise.decay = gbti_mul(z < 0 ? -2 : 2, 0.5 - tail);
        noise.curvature = gbti_mul(2, noise.density);
    }
    noise.below = z < 0 ? tail : 1 - tail;
    noise.above = z < 0 ? 1 - tail : tail;
    return noise;
}

GBTI_HOST_DEVICE gbti_noise gbti_noise_at(int distribution, double z) {
    if (fabs(z) > DBL_MAX) {
        gbti_noise end = {0, 0, 0, (double)(z > 0), (double)(z < 0)};
        return end;
    }
    if (distribution != GBTI_AFT_EXTREME) {
        return gbti_symmetric_noise(distribution, z);
    }
    double hazard = gbti_at_most(gbti_exp(z), FLT_MAX);
    double above = gbti_exp(-hazard);
    gbti_noise noise = {gbti_mul(hazard, above), hazard - 1, hazard, -gbti_expm1(-hazard), above};
    return noise;
}

GBTI_HOST_DEVICE double gbti_mass_between(gbti_noise lower, gbti_noise upper) {
    return lower.above < upper.below ? lower.above - upper.above : upper.below - lower.below;
}

/* An exact time under normal noise, the commonest case, needs neither tails nor an exponential. */
GBTI_HOST_DEVICE bool gbti_is_exact_and_normal(const gbti_objective_config *config,
                                               gbti_aft_bounds z) {
    return z.lower == z.upper && config->aft_distribution == GBTI_AFT_NORMAL;
}

/* `time` is the row's lower bound. */
GBTI_HOST_DEVICE double gbti_aft_loss(const gbti_objective_config *config, gbti_aft_bounds z,
                                      float time) {
    double stretch = gbti_mul(config->aft_scale, time);
    if (gbti_is_exact_and_normal(config, z)) {
        double loss =
            gbti_mul_add(gbti_mul(0.5, z.lower), z.lower, GBTI_LOG_ROOT_TWO_PI + gbti_log(stretch));
        return gbti_at_most(loss, GBTI_AFT_LARGEST_LOSS);
    }
    gbti_noise lower = gbti_noise_at(config->aft_distribution, z.lower);
    double likelihood =
        z.lower == z.upper
            ? lower.density / stretch
            : gbti_mass_between(lower, gbti_noise_at(config->aft_distribution, z.upper));
    return gbti_at_most(0 - gbti_log(gbti_at_least(likelihood, 0)), GBTI_AFT_LARGEST_LOSS);
}

/* From the derivatives in z to those in the margin, within XGBoost's limits. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_aft_limit(const gbti_objective_config *config,
                                                   double decay, double curvature) {
    double g = gbti_at_least(-decay / config->aft_scale, -GBTI_AFT_LARGEST_DERIVATIVE);
    double h = gbti_at_least(curvature / gbti_mul(config->aft_scale, config->aft_scale),
                             GBTI_AFT_LEAST_HESSIAN);
    return gbti_gradient_of(gbti_at_most(g, GBTI_AFT_LARGEST_DERIVATIVE),
                            gbti_at_most(h, GBTI_AFT_LARGEST_DERIVATIVE));
}

/* Far out in a tail, an interval acts as an exact time at its nearer end. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_aft_derivatives(const gbti_objective_config *config,
                                                         gbti_aft_bounds z) {
    if (gbti_is_exact_and_normal(config, z)) {
        return gbti_aft_limit(config, z.lower, 1);
    }
    gbti_noise lower = gbti_noise_at(config->aft_distribution, z.lower);
    gbti_noise upper =
        z.lower == z.upper ? lower : gbti_noise_at(config->aft_distribution, z.upper);
    double mass = gbti_mass_between(lower, upper);
    if (mass < GBTI_AFT_LEAST_MASS) {
        gbti_noise nearer = z.lower > 0 ? lower : upper;
        return gbti_aft_limit(config, nearer.decay, nearer.curvature);
    }
    double decay = (lower.density - upper.density) / mass;
    double bend = gbti_mul(upper.density, upper.decay) - gbti_mul(lower.density, lower.decay);
    return gbti_aft_limit(config, decay, gbti_mul_add(decay, decay, bend / mass));
}
