/* The public view of a sample profile. */
#include "model/sample/profile.h"

uint32_t pk_sample_flags(const pk_sample_profile *profile)
{
    return profile->flags;
}

size_t pk_sample_function_count(const pk_sample_profile *profile)
{
    return profile->functions.count;
}

const pk_sample_node *pk_sample_function_at(const pk_sample_profile *profile, size_t index)
{
    return &profile->functions.items[index].node;
}

size_t pk_sample_frame_count(const pk_sample_profile *profile, size_t function)
{
    return profile->functions.items[function].frame_count;
}

pk_sample_frame pk_sample_frame_at(const pk_sample_profile *profile, size_t function, size_t index)
{
    struct sample_frame frame = profile->functions.items[function].frames[index];
    return (pk_sample_frame){sample_public_name(profile, frame.name),
                             sample_loc_to_public(frame.site)};
}

pk_sample_node_info pk_sample_describe(const pk_sample_profile *profile, const pk_sample_node *node)
{
    if (!node)
        return (pk_sample_node_info){.name.text = ""};
    return (pk_sample_node_info){.name = sample_public_name(profile, node->name),
                                 .call_site = sample_loc_to_public(node->site),
                                 .total = node->total,
                                 .head = node->head,
                                 .checksum = node->checksum,
                                 .attributes = node->attributes,
                                 .record_count = node->record_count,
                                 .inlinee_count = node->inlinee_count};
}

pk_sample_record pk_sample_record_at(const pk_sample_profile *profile, const pk_sample_node *node,
                                     size_t index)
{
    if (!node || index >= node->record_count)
        return (pk_sample_record){.name.text = ""};
    struct sample_record record = node->records[index];
    pk_sample_name name = record.kind == PK_SAMPLE_LINE ? (pk_sample_name){.text = ""}
                                                        : sample_public_name(profile, record.name);
    return (pk_sample_record){record.kind, sample_loc_to_public(record.loc), name, record.count};
}

const pk_sample_node *pk_sample_inlinee_at(const pk_sample_node *node, size_t index)
{
    return node && index < node->inlinee_count ? &node->inlinees[index] : NULL;
}

size_t pk_sample_symbol_count(const pk_sample_profile *profile)
{
    return profile->symbols.count;
}

pk_bytes pk_sample_symbol_at(const pk_sample_profile *profile, size_t index)
{
    struct str symbol = profile->symbols.items[index];
    return (pk_bytes){(const uint8_t *)symbol.data, symbol.size};
}
