/* Bins: a matrix's cuts, and the bin index of each of its values. They take about a byte for each
 * value, never change, and may be shared by any number of data objects, threads and devices.
 *
 * Binned data trains with tree_method=hist and the max_bin that it was binned with, and the model
 * is the same as from the raw values. It can be scored by any trees whose thresholds lie on its
 * cuts; `cuts_from` and `for_model` in gbt_data_options make sure of that. See docs/bins.md. */

/* Bins raw data on params->device, and leaves `data` as it is. Of `params`, which may be null,
 * max_bin, device, nthread, jobs, allocator and collective count. The bins borrow nothing, and are
 * kept in the host's memory. With a collective every rank calls this, and bins on its CPU. */
GBT_API gbt_bins *gbt_bins_create(const gbt_data *data, const gbt_params *params, gbt_error *error);

/* Free all data that borrows the bins first. */
GBT_API void gbt_bins_free(gbt_bins *bins);

/* Returns the number of a feature's bins, not counting missing, or 0 if there is no such feature.
 * Unless `cuts` is null, it is pointed at their upper bounds: bin i has the values from cuts[i - 1]
 * to before cuts[i]. A categorical feature has a bin for each code, and null for its cuts. */
GBT_API size_t gbt_bins_cuts(const gbt_bins *bins, size_t feature, const float **cuts);

/* Returns null for raw data. Bins that the data made itself are freed with it. */
GBT_API const gbt_bins *gbt_data_bins(const gbt_data *data);

/* gbt_bins_create on the CPU, in place: the data keeps the bins and borrows nothing, so you may
 * free the matrix. The memory comes from the data's allocator. No other call may be using the data
 * meanwhile, and a trainer made before still reads the matrix. A failure leaves it as it was, and
 * so does binning it again. */
GBT_API gbt_status gbt_data_bin(gbt_data *data, const gbt_params *params, gbt_error *error);

/* gbt_data_create with bins in place of a matrix. Borrows the bins. Without `features` in the
 * options the columns are unnamed, and categorical where the bins are. `cuts_from` and `for_model`
 * are not used, since the binning is done. */
GBT_API gbt_data *gbt_data_from_bins(const gbt_bins *bins, const float *labels,
                                     const gbt_data_options *options, gbt_error *error);

/* Copies the listed rows, in that order, with their labels and all else that describes them. A row
 * may be listed more than once; the rows of one query must stay together. A subset of raw data is
 * raw, and one of binned data has the same cuts. It is in memory and borrows nothing. */
GBT_API gbt_data *gbt_data_subset(const gbt_data *data, const size_t *rows, size_t count,
                                  const gbt_allocator *allocator, gbt_error *error);
