/* Opens a CSV file. One pass over its first rows fills in what the caller left automatic; an option
 * that was given is never overruled. The parser then reads the file by the result. */

static gbt_status gbti_sniff_csv(gbti_loader *loader, gbti_heap *scratch, size_t first_line,
                                 gbti_csv_layout *layout) {
    gbti_csv_sample *sample = NULL;
    GBTI_TRY(GBTI_CALLOC(scratch, sample, 1, loader->error));
    sample->loader = loader;
    sample->scratch = scratch;
    GBTI_TRY(gbti_sniff_layout(sample, first_line, layout));
    GBTI_TRY(gbti_create_csv_columns(loader, layout));
    gbti_sniff_column_types(sample);
    GBTI_TRY(gbti_assign_columns(loader));
    return gbti_sniff_decimal_mark(sample);
}

static gbt_status gbti_open_csv(gbti_csv *csv, gbti_loader *loader, size_t first_line) {
    gbti_csv_layout layout;
    gbti_heap scratch = gbti_heap_within(&loader->heap);
    gbt_status status = gbti_sniff_csv(loader, &scratch, first_line, &layout);
    gbti_heap_destroy(&scratch);
    if (status == GBT_OK) {
        gbti_start_csv(csv, loader, &layout);
    }
    return status;
}
