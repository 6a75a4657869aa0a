/* A gbt_collective that uses an MPI communicator. */

#ifdef GBT_USE_MPI

/* MPI counts in ints, so more than this goes in several calls. */
#define GBTI_MPI_MAX_COUNT GBTI_TUNED((size_t)1 << 27, 50)

/* Unsigned sums wrap, and have the same bits. */
static int gbti_mpi_all_reduce(void *communicator, int64_t *values, size_t count) {
    int code = MPI_SUCCESS;
    for (size_t done = 0; code == MPI_SUCCESS && done < count; done += GBTI_MPI_MAX_COUNT) {
        int part = (int)gbti_min(count - done, GBTI_MPI_MAX_COUNT);
        code = MPI_Allreduce(MPI_IN_PLACE, values + done, part, MPI_UINT64_T, MPI_SUM,
                             *(MPI_Comm *)communicator);
    }
    return code;
}

/* MPI_Allgather or MPI_Alltoall. */
typedef int (*gbti_mpi_exchange)(const void *, int, MPI_Datatype, void *, int, MPI_Datatype,
                                 MPI_Comm);

/* Exchanges `part` bytes of each rank's `size`. Successive ranks' parts lie `size` bytes apart,
 * which needs a datatype with that extent. */
static int gbti_mpi_exchange_part(gbti_mpi_exchange exchange, MPI_Comm communicator,
                                  const char *mine, int part, size_t size, char *all) {
    MPI_Datatype bytes;
    MPI_Datatype spaced;
    int code = MPI_Type_contiguous(part, MPI_BYTE, &bytes);
    if (code != MPI_SUCCESS) {
        return code;
    }
    code = MPI_Type_create_resized(bytes, 0, (MPI_Aint)size, &spaced);
    MPI_Type_free(&bytes);
    if (code != MPI_SUCCESS) {
        return code;
    }
    code = MPI_Type_commit(&spaced);
    if (code == MPI_SUCCESS) {
        code = exchange(mine, 1, spaced, all, 1, spaced, communicator);
    }
    MPI_Type_free(&spaced);
    return code;
}

static int gbti_mpi_exchange_parts(gbti_mpi_exchange exchange, void *communicator, const void *mine,
                                   size_t size, void *all) {
    int code = MPI_SUCCESS;
    for (size_t done = 0; code == MPI_SUCCESS && done < size; done += GBTI_MPI_MAX_COUNT) {
        int part = (int)gbti_min(size - done, GBTI_MPI_MAX_COUNT);
        code = gbti_mpi_exchange_part(exchange, *(MPI_Comm *)communicator,
                                      (const char *)mine + done, part, size, (char *)all + done);
    }
    return code;
}

static int gbti_mpi_all_gather(void *communicator, const void *mine, size_t size, void *all) {
    return gbti_mpi_exchange_parts(MPI_Allgather, communicator, mine, size, all);
}

static int gbti_mpi_all_to_all(void *communicator, const void *mine, size_t size, void *all) {
    return gbti_mpi_exchange_parts(MPI_Alltoall, communicator, mine, size, all);
}

GBT_API gbt_collective gbt_mpi_collective(MPI_Comm *communicator) {
    gbt_collective collective = {
        -1, -1, gbti_mpi_all_reduce, gbti_mpi_all_gather, gbti_mpi_all_to_all, communicator};
    if (communicator) {
        MPI_Comm_rank(*communicator, &collective.rank);
        MPI_Comm_size(*communicator, &collective.size);
    }
    return collective;
}

#endif
