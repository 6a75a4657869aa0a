/* Reading a grown tree from the device, and giving its nodes the numbers that the plan asks for. */

/* Waits for the device. The tree has at most `splits` splits. */
static gbt_status gbti_fetch_tree(gbti_hip_grower *grower, size_t splits, gbt_error *error) {
    gbti_gpu *gpu = grower->gpu;
    const gbti_growth *growth = &grower->growth;
    splits = gbti_min(splits, grower->split_room);
    gbti_to_host(gpu, grower->progress, growth->progress, 1);
    gbti_to_host(gpu, grower->nodes, growth->nodes, gbti_nodes_after(splits));
    gbti_to_host(gpu, grower->sets, growth->sets, splits * growth->set_words);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    return grower->progress->not_finite ? GBT_ERROR_DATA : GBT_OK;
}

static gbt_status gbti_number_tree(gbti_hip_grower *grower, gbti_grown_tree *tree,
                                   gbt_error *error) {
    size_t nodes = gbti_nodes_after(grower->progress->splits);
    GBTI_TRY(GBTI_RESERVE(grower->gpu->heap, grower->grown, nodes, error));
    GBTI_TRY(GBTI_RESERVE(grower->gpu->heap, grower->device_ids, nodes, error));
    uint32_t count = 1;
    grower->device_ids[0] = 0;
    for (uint32_t id = 0; id < count; id++) {
        gbti_grown_node node = grower->nodes[grower->device_ids[id]].grown;
        if (node.left) {
            if (grower->training.job->category_limits[node.feature] > 0) {
                node.position = gbti_split_of_child(node.left) * grower->growth.set_words;
            }
            grower->device_ids[count] = node.left;
            grower->device_ids[count + 1] = node.left + 1;
            node.left = count;
            count += 2;
        }
        grower->grown[id] = node;
    }
    *tree = {grower->grown, count, grower->sets};
    return GBT_OK;
}
