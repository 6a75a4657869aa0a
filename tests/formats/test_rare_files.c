/* Rare forms of XGBoost and LightGBM files, which no recorded fixture has. */
#include "saved_model.h"
#include "small_model.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const char string_categories[] =
    "{'offsets':[0,3,5,9],'values':[114,101,100,-61,-87,98,108,117,101]}";

/* XGBoost stores the bits of an unsigned category in a signed number. */
static void categories_that_are_integers_are_named_by_their_value(void) {
    static const char *const cases[][2] = {{"{'type':15,'values':[7,-2,30]}", "-2"},
                                           {"{'type':12,'values':[7,-2,30]}", "65534"},
                                           {"{'type':14,'values':[7,-2,30]}", "4294967294"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_model *model = load_text(edited(small_text(), string_categories, cases[i][0]), NULL);
        for (int format = GBT_MODEL_JSON; format <= GBT_MODEL_FLAT + 1; format++) {
            CHECK(gbt_model_category_code(model, 1, cases[i][1]) == 1);
            CHECK(gbt_model_category_code(model, 1, "30") == 2);
            saved_model saved = save_model(model, (gbt_model_format)(format % 3));
            gbt_model_free(model);
            model = gbt_model_load_memory(saved.bytes, saved.size, NULL, NULL);
            free(saved.bytes);
        }
        gbt_model_free(model);
    }
}

static void an_old_raw_base_score_is_a_probability(void) {
    model_text raw = edited(small_text(), "binary:logistic", "binary:logitraw");
    gbt_model *old = load_text(edited(raw, "[3,4,0]", "[1,3,3]"), NULL);
    gbt_model *newer = load_text(edited(raw, "[3,4,0]", "[1,4,0]"), NULL);
    CHECK(margin_of(old, 1, 0) == -1 && margin_of(newer, 1, 0) == -0.5f);
    gbt_model_free(old);
    gbt_model_free(newer);
}

static void alphas_must_be_one_to_an_output_and_ascend(void) {
    model_text text =
        edited(small_text(), "'binary:logistic','reg_loss_param':{'scale_pos_weight':'1E0'}",
               "'reg:quantileerror','quantile_loss_param':{'quantile_alpha':'[0.9,0.1]'}");
    text = edited(text, ",'gbt.classes':'[\\'no\\',\\'yes\\']'", "");
    gbt_error error;
    CHECK(!load_text(text, &error));
    CHECK_ERROR(error, GBT_ERROR_FORMAT, "should have one value for each output");
    CHECK(!load_text(edited(text, "'num_target':'1'", "'num_target':'2'"), &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "the alphas must ascend");
}

static void lightgbm_thresholds_may_lie_beyond_the_floats(void) {
    model_text plain = edited(lightgbm_text(), "type=4", "type=8");
    gbt_model *high = load_text(edited(plain, "=1.5 0", "=1e300 0"), NULL);
    gbt_model *low = load_text(edited(plain, "=1.5 0", "=-1e300 0"), NULL);
    CHECK(margin_of(high, FLT_MAX, 0) == -0.5f && margin_of(high, NAN, 0) == 2);
    CHECK(margin_of(low, -FLT_MAX, 0) == 2 && margin_of(low, -INFINITY, 0) == -0.5f);
    gbt_model_free(high);
    gbt_model_free(low);
}

static void lightgbm_may_name_categories_and_their_columns(void) {
    model_text text = edited(lightgbm_text(), "[10, 20, 30]", "['red', 'tan', 'blue']");
    gbt_model *model = load_text(edited(text, "feature: 1", "feature: name:colour"), NULL);
    CHECK(gbt_model_category_code(model, 1, "blue") == 2);
    CHECK(gbt_model_feature(model, 0).kind == GBT_NUMERIC);
    gbt_model_free(model);
}

int main(void) {
    RUN(categories_that_are_integers_are_named_by_their_value);
    RUN(an_old_raw_base_score_is_a_probability);
    RUN(alphas_must_be_one_to_an_output_and_ascend);
    RUN(lightgbm_thresholds_may_lie_beyond_the_floats);
    RUN(lightgbm_may_name_categories_and_their_columns);
    return test_status();
}
