/* Accelerated failure time: ln(time) is the margin plus `aft_scale` times z, where z has a standard
 * distribution. A row's time is known exactly, or known to lie between two bounds. */

#define GBTI_AFT_MAX_DERIVATIVE 15
#define GBTI_AFT_MIN_HESSIAN 1e-16
#define GBTI_AFT_MAX_LOSS 27.631021115928547 /* that of a likelihood of 1e-12 */
/* Below this, an interval's probability is too near underflow to divide by. */
#define GBTI_AFT_MIN_PROBABILITY 1e-280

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

/* The distribution at one value of z. Each tail is computed on its own, since 1 minus the other
 * would round a small tail to 0. */
typedef struct gbti_aft_point {
    double density;
    double slope, curvature; /* the first two derivatives of -ln(density) */
    double below, above;
} gbti_aft_point;

GBTI_HOST_DEVICE gbti_aft_point gbti_symmetric_aft_point(int distribution, double z) {
    gbti_aft_point point = {0, z, 1, 0, 0};
    double tail = 0;
    if (distribution == GBTI_AFT_NORMAL) {
        point.density = gbti_normal_density(z);
        tail = gbti_mul(point.density, gbti_mills_ratio(fabs(z)));
    } else {
        tail = 1 / (1 + gbti_exp(fabs(z)));
        point.density = gbti_mul(tail, 1 - tail);
        point.slope = gbti_mul(z < 0 ? -2 : 2, 0.5 - tail);
        point.curvature = gbti_mul(2, point.density);
    }
    point.below = z < 0 ? tail : 1 - tail;
    point.above = z < 0 ? 1 - tail : tail;
    return point;
}

GBTI_HOST_DEVICE gbti_aft_point gbti_aft_point_at(int distribution, double z) {
    if (fabs(z) > DBL_MAX) {
        gbti_aft_point end = {0, 0, 0, (double)(z > 0), (double)(z < 0)};
        return end;
    }
    if (distribution != GBTI_AFT_EXTREME) {
        return gbti_symmetric_aft_point(distribution, z);
    }
    double hazard = gbti_at_most(gbti_exp(z), FLT_MAX);
    double above = gbti_exp(-hazard);
    gbti_aft_point point = {gbti_mul(hazard, above), hazard - 1, hazard, -gbti_expm1(-hazard),
                            above};
    return point;
}

GBTI_HOST_DEVICE double gbti_probability_between(gbti_aft_point lower, gbti_aft_point upper) {
    return lower.above < upper.below ? lower.above - upper.above : upper.below - lower.below;
}

/* An exact time with the normal distribution, the commonest case, needs no tails and no
 * exponential. */
GBTI_HOST_DEVICE bool gbti_is_exact_and_normal(const gbti_objective_config *config,
                                               gbti_aft_bounds z) {
    return z.lower == z.upper && config->aft_distribution == GBTI_AFT_NORMAL;
}

/* `time` is the row's lower bound. */
GBTI_HOST_DEVICE double gbti_aft_loss(const gbti_objective_config *config, gbti_aft_bounds z,
                                      float time) {
    double scaled_time = gbti_mul(config->aft_scale, time);
    if (gbti_is_exact_and_normal(config, z)) {
        double loss = gbti_mul_add(gbti_mul(0.5, z.lower), z.lower,
                                   GBTI_LOG_ROOT_TWO_PI + gbti_log(scaled_time));
        return gbti_at_most(loss, GBTI_AFT_MAX_LOSS);
    }
    gbti_aft_point lower = gbti_aft_point_at(config->aft_distribution, z.lower);
    double likelihood =
        z.lower == z.upper
            ? lower.density / scaled_time
            : gbti_probability_between(lower, gbti_aft_point_at(config->aft_distribution, z.upper));
    return gbti_at_most(0 - gbti_log(gbti_at_least(likelihood, 0)), GBTI_AFT_MAX_LOSS);
}

/* Converts derivatives in z to derivatives in the margin, clipped as in XGBoost. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_aft_clipped_gradient(const gbti_objective_config *config,
                                                              double slope, double curvature) {
    double g = gbti_at_least(-slope / config->aft_scale, -GBTI_AFT_MAX_DERIVATIVE);
    double h = gbti_at_least(curvature / gbti_mul(config->aft_scale, config->aft_scale),
                             GBTI_AFT_MIN_HESSIAN);
    return gbti_gradient_of(gbti_at_most(g, GBTI_AFT_MAX_DERIVATIVE),
                            gbti_at_most(h, GBTI_AFT_MAX_DERIVATIVE));
}

/* Far out in a tail, an interval acts as an exact time at its nearer end. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_aft_derivatives(const gbti_objective_config *config,
                                                         gbti_aft_bounds z) {
    if (gbti_is_exact_and_normal(config, z)) {
        return gbti_aft_clipped_gradient(config, z.lower, 1);
    }
    gbti_aft_point lower = gbti_aft_point_at(config->aft_distribution, z.lower);
    gbti_aft_point upper =
        z.lower == z.upper ? lower : gbti_aft_point_at(config->aft_distribution, z.upper);
    double probability = gbti_probability_between(lower, upper);
    if (probability < GBTI_AFT_MIN_PROBABILITY) {
        gbti_aft_point nearer = z.lower > 0 ? lower : upper;
        return gbti_aft_clipped_gradient(config, nearer.slope, nearer.curvature);
    }
    double slope = (lower.density - upper.density) / probability;
    double density_change =
        gbti_mul(upper.density, upper.slope) - gbti_mul(lower.density, lower.slope);
    return gbti_aft_clipped_gradient(config, slope,
                                     gbti_mul_add(slope, slope, density_change / probability));
}
