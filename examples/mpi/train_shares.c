/* Each MPI rank trains on its own share of the rows, and the model is the same however many there
 * are.
 *
 *     mpicc -O2 -I. examples/mpi/train_shares.c -lm -o train_shares
 *     mpirun -n 4 ./train_shares model.json
 */
#define GBT_IMPLEMENTATION
#define GBT_USE_MPI
#include "gbt.h"

#include <stdio.h>

enum {
    ROWS = 10000,
    COLUMNS = 2
};

/* Stands in for reading this rank's rows: points of a grid, and whether each is in a disc. */
static size_t read_share(gbt_collective ranks, float *values, float *labels) {
    size_t count = 0;
    int end = ROWS * (ranks.rank + 1) / ranks.size;
    for (int row = ROWS * ranks.rank / ranks.size; row < end; row++, count++) {
        int x = row % 100 - 50;
        int y = row / 100 - 50;
        values[count * COLUMNS] = (float)x;
        values[count * COLUMNS + 1] = (float)y;
        labels[count] = x * x + y * y < 900 ? 1.0f : 0.0f;
    }
    return count;
}

int main(int argc, char **argv) {
    static float values[ROWS * COLUMNS];
    static float labels[ROWS];
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;

    gbt_params params = gbt_default_params();
    params.objective = "binary:logistic";
    params.num_round = 20;
    params.collective = gbt_mpi_collective(&world);

    gbt_error error;
    gbt_data_options options = {0};
    options.is_share = 1;
    size_t rows = read_share(params.collective, values, labels);
    gbt_data *data = gbt_data_create(gbt_dense(values, rows, COLUMNS), labels, &options, &error);
    if (!data) {
        fprintf(stderr, "%s\n", error.message);
    }
    /* Called even without data, so that no other rank waits for this one. */
    gbt_model *model = gbt_train(&params, data, NULL, &error);
    if (params.collective.rank == 0 &&
        (!model || gbt_model_save(model, argc > 1 ? argv[1] : "disc.json", &error) != GBT_OK)) {
        fprintf(stderr, "%s\n", error.message);
    }
    gbt_model_free(model);
    gbt_data_free(data);
    MPI_Finalize();
    return error.status != GBT_OK;
}
