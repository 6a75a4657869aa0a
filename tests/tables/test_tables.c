/* The table readers. They are one program, since each would compile the library for itself. */
#include "rendering.h"

#include "counting_allocator.h"
#include "sweep.h"

#include "csv_forms.h"
#include "csv_errors.h"
#include "csv_columns.h"
#include "libsvm.h"
#include "npy.h"
#include "arrow.h"
#include "arrow_types.h"
#include "csv_headers.h"
#include "csv_spaces.h"
#include "csv_notations.h"
#include "doubles.h"
#include "options.h"
#include "sweeps.h"
#include "side_files.h"
#include "known.h"
#include "remembered_notation.h"

#include <locale.h>
#include <stdlib.h>

/* test_tables_locale.sh makes such a locale and names it. */
static void reading_ignores_a_decimal_comma_locale(void) {
    if (CHECK(setlocale(LC_NUMERIC, getenv("COMMA_LOCALE")) != NULL)) {
        CHECK_TEXT(localeconv()->decimal_point, ",");
        numbers_read_alike_however_they_are_marked();
    }
}

static void run_csv_tests(void) {
    RUN(separators_quotes_and_line_ends_make_no_difference);
    RUN(titles_blank_rows_and_row_names_are_left_out);
    RUN(numbers_read_alike_however_they_are_marked);
    RUN(commas_in_a_lone_column_of_numbers_separate_nothing);
    RUN(a_currency_sign_needs_one_number);
    RUN(accounts_have_losses_in_brackets_and_a_dash_for_nothing);
    RUN(a_string_that_is_not_quite_utf8_is_windows_1252);
    RUN(spellings_of_missing_are_missing);
    RUN(utf16_is_read_in_both_byte_orders);
    RUN(quotes_hold_separators_line_ends_and_quotes);
    RUN(booleans_are_numbers_in_features_and_classes_in_labels);
    RUN(iso_times_are_seconds);
    RUN(a_header_is_told_from_data);

    RUN(a_stray_string_among_numbers_is_named);
    RUN(a_doubtful_decimal_mark_is_asked_for);
    RUN(columns_with_different_decimal_marks_are_refused);
    RUN(a_row_of_the_wrong_width_is_named);
    RUN(a_missing_label_is_named_or_skipped);
    RUN(an_infinite_feature_is_named_unless_it_is_for_prediction);
    RUN(columns_that_cannot_be_told_are_listed);
    RUN(what_is_no_table_is_refused);
    RUN(a_string_past_the_limit_is_refused);
    RUN(cut_and_damaged_text_is_survived);

    RUN(roles_take_columns_out_of_the_features);
    RUN(short_whole_numbers_are_read_up_to_any_other_byte);
    RUN(codes_follow_byte_order);
    RUN(many_strings_that_start_alike_are_coded_in_byte_order);
    RUN(strings_with_one_hash_stay_apart);
    RUN(a_second_file_is_read_by_name_and_by_string);
    RUN(a_model_finds_features_by_name_and_categories_by_string);
    RUN(windows_threads_and_short_reads_change_nothing);
    RUN(a_late_error_has_the_right_line);
    RUN(a_survey_finds_the_codes_and_keeps_no_rows);
    RUN(a_reader_returns_small_batches_in_order);
    RUN(a_table_of_known_length_is_never_held_twice);
    RUN(a_table_of_unknown_length_is_never_held_twice);
    RUN(rows_in_blocks_are_those_of_one_array);
    RUN(a_failed_read_is_not_an_end);
}

static void run_survey_tests(void) {
    RUN(years_and_dates_may_name_columns);
    RUN(positions_and_other_sequences_may_name_columns);
    RUN(a_first_row_of_round_numbers_is_data);
    RUN(features_named_by_numbers_are_told_from_their_values);
    RUN(an_index_that_pandas_saved_again_is_no_feature);
    RUN(arff_is_refused_by_its_name);

    RUN(runs_of_blanks_separate_columns);
    RUN(aligned_names_and_fields_may_hold_spaces);
    RUN(spaces_in_fields_separate_nothing);
    RUN(gutters_are_found_in_every_window);

    RUN(numbers_of_which_many_have_letters_are_codes);
    RUN(a_decimal_mark_is_not_borrowed_from_another_column);
    RUN(dates_are_read_in_their_usual_forms);
    RUN(a_column_shows_whether_its_days_come_first);
    RUN(numbers_with_one_unit_are_numbers);
    RUN(a_last_row_of_totals_is_left_out);
}

static void run_tests_of_other_formats(void) {
    RUN(libsvm_has_weights_queries_and_comments);
    RUN(a_libsvm_file_may_be_narrower_or_wider_than_the_model);
    RUN(an_error_in_libsvm_is_named);
    RUN(labels_that_libsvm_cannot_have_are_named_on_any_line);
    RUN(a_long_libsvm_file_stays_sparse);
    RUN(only_a_model_of_sparse_rows_ignores_further_indices);
    RUN(libsvm_needs_no_labels_for_prediction);
    RUN(libsvm_takes_missing_values);

    RUN(side_files_give_queries_weights_and_margins);
    RUN(a_side_file_must_fit_its_data_file);
    RUN(side_files_follow_a_reader_through_its_batches);
    RUN(gutters_and_side_files_survive_each_failed_allocation);

    RUN(npy_is_read_in_either_order_of_values_and_bytes);
    RUN(npy_columns_take_roles_as_those_of_csv_do);
    RUN(npy_features_may_stand_on_both_sides_of_other_columns);
    RUN(a_false_npy_header_allocates_nothing);

    RUN(arrow_has_nulls_offsets_and_dictionaries);
    RUN(arrow_numbers_and_indices_are_borrowed);
    RUN(batches_share_the_floats_of_one_dictionary);
    RUN(invalid_arrow_batches_are_refused);
    RUN(arrow_times_are_seconds);
    RUN(arrow_booleans_are_numbers_or_categories);
    RUN(arrow_numbers_may_be_categories_or_mean_missing);
    RUN(arrow_views_hold_short_strings_and_point_to_long_ones);
    RUN(what_arrow_batches_cannot_be_is_refused);
    RUN(arrow_durations_are_seconds);
    RUN(arrow_decimals_are_numbers);
    RUN(the_index_of_a_frame_is_no_feature);

    RUN(npy_keeps_its_doubles);
    RUN(libsvm_keeps_its_doubles_and_its_nans);
    RUN(arrow_keeps_its_doubles);
}

int main(void) {
    if (getenv("COMMA_LOCALE")) {
        RUN(reading_ignores_a_decimal_comma_locale);
        return test_status();
    }
    run_csv_tests();
    run_survey_tests();
    run_tests_of_other_formats();

    RUN(wrong_options_are_named);
    RUN(skipped_lines_may_be_longer_than_the_window);
    RUN(a_second_file_needs_the_features_but_not_the_weights);
    RUN(a_feature_named_label_stays_one_for_prediction);
    RUN(booleans_match_their_classes_in_any_case);
    RUN(a_long_list_of_columns_is_cut_short);

    run_tests_of_known_columns();
    run_tests_of_remembered_notation();

    RUN(csv_survives_each_injected_failure);
    RUN(libsvm_survives_each_injected_failure);
    RUN(npy_survives_each_injected_failure);
    RUN(arrow_survives_each_failed_allocation);

    return test_status();
}
