#include "engine/spill/spill.h"

#include "base/hash.h"

void spill_init(struct spill *spill, struct workspace *workspace) {
    *spill = (struct spill){.workspace = workspace, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void spill_close(struct spill *spill) {
    file_close(spill->file);
    spill->file = NULL;
    spill->size = 0;
}

int spill_write(struct spill *spill, struct bytes encoded, struct extent *out, struct error *err) {
    pthread_mutex_lock(&spill->lock);
    int rc = spill->file ? 0 : disk_open_scratch(spill->workspace->disk, &spill->file, err);
    *out = (struct extent){.offset = spill->size, .size = encoded.size};
    spill->size += encoded.size;
    pthread_mutex_unlock(&spill->lock);
    out->checksum = hash_memory(encoded.data, encoded.size);
    return rc != 0
               ? rc
               : disk_write_scratch(spill->workspace->disk, spill->file, out->offset, encoded, err);
}

int spill_read_bytes(struct spill *spill, const struct extent *extent, uint8_t *out,
                     struct error *err) {
    PROPAGATE(file_read(spill->file, extent->offset, out, extent->size, err));
    if (hash_memory(out, extent->size) != extent->checksum)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED,
                    "rows that were spilled to disk came back damaged");
    return 0;
}

int spill_write_rows(struct spill *spill, struct row_set *rows, struct extent_list *list,
                     struct error *err) {
    int rc = 0;
    struct buffer encoded = {0};
    struct extent extent;
    parcel_encode(&encoded, rows);
    row_set_clear(rows);
    TRY(buffer_check(&encoded, err));
    TRY(spill_write(spill, buffer_view(&encoded), &extent, err));
    ARRAY_PUSH(NULL, list, extent);
out:
    buffer_release(&encoded);
    return rc;
}

int spill_read(struct spill *spill, const struct extent *extent, const struct plan *plan,
               const struct id_list *ids, struct parcel **parcel, struct error *err) {
    int rc = 0;
    struct budget *budget = &spill->workspace->budget;
    parcel_free(*parcel);
    *parcel = NULL;
    uint8_t *encoded = data_alloc(budget, extent->size, err);
    if (!encoded)
        return -1;
    TRY(spill_read_bytes(spill, extent, encoded, err));
    struct reader in = reader_of((struct bytes){encoded, extent->size});
    TRY(parcel_decode(&in, plan, ids, budget, parcel, err));
out:
    data_free(budget, encoded, extent->size);
    return rc;
}
