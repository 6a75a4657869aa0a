/* The position bias of unbiased ranking. It is learned from round to round, so a model carries it
 * as an attribute, and a checkpoint that of its best round too. */

#define GBTI_BEST_BIAS_ATTRIBUTE GBTI_CHECKPOINT_ATTRIBUTE ".position_bias"

/* A position that the model to start from has no ratio for starts at 1. */
static gbt_status gbti_read_position_bias(gbt_trainer *trainer, const char *attribute,
                                          float **ratios, gbt_error *error) {
    size_t count = 2 * trainer->job.position_bias.positions;
    const char *text = gbt_model_attribute(trainer->start, attribute);
    GBTI_TRY(GBTI_CALLOC(gbti_trainer_heap(trainer), *ratios, count, error));
    for (size_t i = 0; i < count; i++) {
        float ratio = 1;
        bool read = !text || !*text || gbti_take_stored_float(&text, &ratio);
        if (!read || (ratio != 0 && ratio < GBTI_LEAST_BIAS_RATIO)) {
            return gbti_refuse_attribute(attribute, error);
        }
        (*ratios)[i] = ratio;
    }
    return GBT_OK;
}

static gbt_status gbti_open_position_bias(gbt_trainer *trainer, gbt_error *error) {
    gbti_position_bias *bias = &trainer->job.position_bias;
    if (!trainer->model->objective.unbiased) {
        return GBT_OK;
    }
    size_t longest = gbti_longest_query(&trainer->train->set.info);
    GBTI_TRY(
        gbti_allreduce_max(trainer->job.ctx.comm, gbti_trainer_heap(trainer), &longest, error));
    bias->positions = gbti_bias_positions(&trainer->model->objective, longest);
    GBTI_TRY(gbti_read_position_bias(trainer, GBTI_BIAS_ATTRIBUTE, &bias->ratios, error));
    GBTI_TRY(gbti_read_position_bias(trainer, GBTI_BIAS_ATTRIBUTE, &trainer->last.bias, error));
    return gbti_read_position_bias(trainer, GBTI_BEST_BIAS_ATTRIBUTE, &trainer->best.bias, error);
}
