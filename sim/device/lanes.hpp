// Moves between the lanes of a wave.

// Every lane leaves a value, and gets all of them back by lane.
template <class T> static inline const T *ws_sim_share(const ws_sim_lane *self, T value, const char *what)
{
    T *values = (T *)self->block->exchange;
    values[self->index] = value;
    ws_sim_suspend(self->block, WS_SIM_AT_WAVE, what);
    return values;
}

static inline int ws_sim_quad_source(int lane, int selectors)
{
    return (lane & ~3) | (selectors >> 2 * (lane & 3) & 3);
}

// The lane that a DPP control reads, or a negative number where it reads none. Rows have 16 lanes.
static inline int ws_sim_dpp_source(int lane, int control, int wave)
{
    const int row = lane & ~15, column = lane & 15, n = control & 15;
    switch (control) {
    case 0x000 ... 0x0ff: // quad_perm
        return ws_sim_quad_source(lane, control);
    case 0x101 ... 0x10f: // row_shl
        return column + n < 16 ? lane + n : -1;
    case 0x111 ... 0x11f: // row_shr
        return column >= n ? lane - n : -1;
    case 0x121 ... 0x12f: // row_ror
        return row | ((column - n) & 15);
    case 0x130: // wave_shl
        return lane + 1 < wave ? lane + 1 : -1;
    case 0x134: // wave_rol
        return (lane + 1) & (wave - 1);
    case 0x138: // wave_shr
        return lane - 1;
    case 0x13c: // wave_ror
        return (lane - 1) & (wave - 1);
    case 0x140: // row_mirror
        return lane ^ 15;
    case 0x141: // row_half_mirror
        return lane ^ 7;
    case 0x142: // row_bcast15
        return row - 1;
    case 0x143: // row_bcast31
        return lane >= 32 ? 31 : -1;
    case 0x150 ... 0x15f: // row_share
        return row | n;
    case 0x160 ... 0x16f: // row_xmask
        return lane ^ n;
    default:
        ws_sim_fault("update_dpp has a control that no chip has");
        return -1;
    }
}

WS_SIM_OPERATION int __builtin_amdgcn_update_dpp(int old, int value, int control, int row_mask, int bank_mask,
                                                 bool bound_ctrl)
{
    const ws_sim_lane *self = ws_sim_self();
    const int *values = ws_sim_share(self, value, "update_dpp");
    const int lane = self->index;
    if (!(row_mask >> lane / 16 & bank_mask >> lane / 4 % 4 & 1)) return old;
    const int source = ws_sim_dpp_source(lane, control, self->block->wave_size);
    if (source >= 0) return values[source];
    return bound_ctrl ? 0 : old;
}

// A lane that mov_dpp does not write is undefined, so it gets poison.
#define __builtin_amdgcn_mov_dpp(...) __builtin_amdgcn_update_dpp(-1, __VA_ARGS__)

// With every lane present, `old` and the two flags have no effect.
WS_SIM_OPERATION unsigned __builtin_amdgcn_permlanex16(unsigned, unsigned value, unsigned low, unsigned high,
                                                       bool, bool)
{
    const ws_sim_lane *self = ws_sim_self();
    const unsigned *values = ws_sim_share(self, value, "permlanex16");
    const unsigned column = (self->index & 8 ? high : low) >> 4 * (self->index & 7) & 15;
    return values[((self->index & ~15u) ^ 16) | column];
}

WS_SIM_OPERATION int __builtin_amdgcn_ds_bpermute(int address, int value)
{
    const ws_sim_lane *self = ws_sim_self();
    return ws_sim_share(self, value, "ds_bpermute")[address >> 2 & (self->block->wave_size - 1)];
}

WS_SIM_OPERATION int __builtin_amdgcn_ds_swizzle(int value, int pattern)
{
    const ws_sim_lane *self = ws_sim_self();
    const int *values = ws_sim_share(self, value, "ds_swizzle");
    const int lane = self->index;
    if (pattern >= 0xc000) ws_sim_fault("ds_swizzle's rotate and FFT modes are not simulated");
    if (pattern & 0x8000) return values[ws_sim_quad_source(lane, pattern)];
    return values[(lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31)];
}

WS_SIM_OPERATION int __builtin_amdgcn_readlane(int value, int lane)
{
    const ws_sim_lane *self = ws_sim_self();
    const auto *pairs = ws_sim_share(self, ws_sim_vector<int, 2>{value, lane}, "readlane");
    if (lane != pairs[0].y) ws_sim_fault("readlane's lane number differs between lanes");
    return pairs[lane & (self->block->wave_size - 1)].x;
}

WS_SIM_OPERATION int __builtin_amdgcn_readfirstlane(int value)
{
    return ws_sim_share(ws_sim_self(), value, "readfirstlane")[0];
}

WS_SIM_OPERATION unsigned long __builtin_amdgcn_ballot_w64(bool vote)
{
    const ws_sim_lane *self = ws_sim_self();
    const unsigned long *votes = (const unsigned long *)ws_sim_share(self, vote, "ballot");
    unsigned long mask = 0;
    // The product gathers the low bits of eight bytes in its top byte.
    for (unsigned i = 0; i < self->block->wave_size / 8; i++)
        mask |= votes[i] * 0x0102040810204080 >> 56 << 8 * i;
    return mask;
}

#define __builtin_amdgcn_ballot_w32(vote) ((unsigned)__builtin_amdgcn_ballot_w64(vote))

static inline unsigned long ws_sim_lanes_below()
{
    return (1ul << ws_sim_self()->index) - 1;
}

static inline unsigned __builtin_amdgcn_mbcnt_lo(unsigned mask, unsigned base)
{
    return base + __builtin_popcountl(mask & ws_sim_lanes_below());
}

static inline unsigned __builtin_amdgcn_mbcnt_hi(unsigned mask, unsigned base)
{
    return base + __builtin_popcountl(mask & ws_sim_lanes_below() >> 32);
}
