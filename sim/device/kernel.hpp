// The macros that generated sources are written in, ids and barriers. embed.S joins abi.h and this folder's
// files into the text that precedes every source, so none of them includes another.

template <class T, int N> using ws_sim_vector = T __attribute__((ext_vector_type(N)));
template <class T> using ws_sim_same = T;
template <class T> constexpr unsigned long ws_sim_size = sizeof(T);
template <class T> constexpr unsigned long ws_sim_size<T[]> = 0;

constexpr bool ws_sim_chip_starts(const char *prefix, const char *chip = WS_SIM_CHIP)
{
    return !*prefix || (*prefix == *chip && ws_sim_chip_starts(prefix + 1, chip + 1));
}

// One copy of each operation, rather than one per call, keeps compiles short.
#define WS_SIM_OPERATION static inline __attribute__((noinline))

static inline ws_sim_lane *ws_sim_self()
{
    return ws_sim_lane_at(__builtin_frame_address(0));
}

static inline void ws_sim_suspend(ws_sim_block *block, ws_sim_wait wait, const char *what)
{
    block->wait(wait, what, (void *const *)__builtin_frame_address(0));
}

// The lane is never resumed.
WS_SIM_OPERATION void ws_sim_fault(const char *why)
{
    ws_sim_suspend(ws_sim_self()->block, WS_SIM_FAULTED, why);
}

template <class T> static inline T &ws_sim_lds()
{
    const ws_sim_block *block = ws_sim_self()->block;
    if (ws_sim_size<T> > block->lds_bytes) ws_sim_fault("LDS overrun: the launch has less than it declares");
    return *(T *)block->lds;
}

// A prefix cannot see the name that follows it. So a kernel becomes a template that exists for the numbers of
// the bits set in its bound (and for -1, which runs), and WS_SIM_EXPORT reads the bound back bit by bit.
template <bool> struct ws_sim_only_if {
};
template <> struct ws_sim_only_if<true> {
    using type = int;
};
constexpr bool ws_sim_has_bit(int bound, int bit)
{
    return bit < 0 || (bound >> bit & 1);
}

#define WS_KERNEL(threads, min_waves)                                                                        \
    template <int ws_sim_bit, typename ws_sim_only_if<ws_sim_has_bit(threads, ws_sim_bit)>::type = 0> static
#define WS_FN static inline
#define WS_METHOD inline
#define WS_TABLE static const
#define WS_LDS(type, name) ws_sim_same<type> &name = ws_sim_lds<type>()
#define WS_OPAQUE(x) asm("" : "+r"(x))

template <class T, T... I> struct ws_sim_indices {
};
template <int N> using ws_sim_count_to = __make_integer_seq<ws_sim_indices, int, N>;

// Kernels are compiled with no unrolling, so the simulator's own hot loops are written out by this.
template <class Body, int... I>
__attribute__((always_inline)) static inline void ws_sim_each(Body body, ws_sim_indices<int, I...>)
{
    (body(I), ...);
}
template <int N, class Body> __attribute__((always_inline)) static inline void ws_sim_unrolled(Body body)
{
    ws_sim_each(body, ws_sim_count_to<N>());
}

template <class... Args, int... I>
static void ws_sim_unpack(void (*kernel)(Args...), void **params, ws_sim_indices<int, I...>)
{
    kernel(*(Args *)params[I]...);
}

// The copies to LDS that a lane has started, oldest first. A wave stalls before its counter would overflow.
struct ws_sim_copies {
    static constexpr unsigned MOST = 63;
    unsigned started = 0, landed = 0;
    struct {
        void *to;
        const void *from;
        unsigned bytes;
    } ring[MOST];

    void land_all_but(unsigned newest)
    {
        for (; started - landed > newest; landed++) {
            const auto &copy = ring[landed % MOST];
            __builtin_memcpy(copy.to, copy.from, copy.bytes);
        }
    }
};

template <class... Args> static void ws_sim_call(void (*kernel)(Args...), void **params)
{
    ws_sim_copies copies;
    ws_sim_self()->copies = &copies;
    ws_sim_unpack(kernel, params, ws_sim_count_to<sizeof...(Args)>());
}

#define WS_SIM_EXPORT(name)                                                                                  \
    template <int B> constexpr unsigned ws_sim_bit_##name(decltype(&name<B>))                                \
    {                                                                                                        \
        return 1u << B;                                                                                      \
    }                                                                                                        \
    template <int B> constexpr unsigned ws_sim_bit_##name(...)                                               \
    {                                                                                                        \
        return 0;                                                                                            \
    }                                                                                                        \
    template <int... B> constexpr unsigned ws_sim_bound_##name(ws_sim_indices<int, B...>)                    \
    {                                                                                                        \
        return (ws_sim_bit_##name<B>(nullptr) | ...);                                                        \
    }                                                                                                        \
    extern "C" __attribute__((visibility("default")))                                                        \
    const ws_sim_kernel ws_sim_kernel_##name = {[](void **params) { ws_sim_call(&name<-1>, params); },       \
                                                ws_sim_bound_##name(ws_sim_count_to<11>()), #name};

WS_SIM_OPERATION void __builtin_amdgcn_s_barrier()
{
    ws_sim_suspend(ws_sim_self()->block, WS_SIM_AT_BARRIER, "s_barrier");
}

WS_SIM_OPERATION void __builtin_amdgcn_wave_barrier()
{
    ws_sim_suspend(ws_sim_self()->block, WS_SIM_AT_WAVE, "wave_barrier");
}

#define __builtin_amdgcn_workitem_id_x() (+ws_sim_self()->thread)
#define __builtin_amdgcn_workgroup_id_x() (+ws_sim_self()->block->id[0])
#define __builtin_amdgcn_workgroup_id_y() (+ws_sim_self()->block->id[1])
#define __builtin_amdgcn_workgroup_id_z() (+ws_sim_self()->block->id[2])
#define __builtin_amdgcn_wavefrontsize() (+ws_sim_self()->block->wave_size)
#define __builtin_amdgcn_fence(order, ...) __atomic_thread_fence(order)

// The bytes may land at any time up to the wait. Until then their place holds poison, so that it is as wrong
// to read the old ones late as the new ones early.
WS_SIM_OPERATION void __builtin_amdgcn_global_load_lds(const void *from, void *wave_lds, unsigned bytes, int,
                                                       int)
{
    ws_sim_copies &copies = *ws_sim_self()->copies;
    void *to = (char *)wave_lds + ws_sim_self()->index * bytes;
    copies.land_all_but(copies.MOST - 1);
    copies.ring[copies.started++ % copies.MOST] = {to, from, bytes};
    __builtin_memset(to, 0xff, bytes);
}

// Only gfx9 has those copies, and its vmcnt is bits 0-3 and 14-15. The wait is the whole wave's.
WS_SIM_OPERATION void __builtin_amdgcn_s_waitcnt(unsigned counts)
{
    const ws_sim_lane *self = ws_sim_self();
    self->copies->land_all_but((counts & 15) | (counts >> 14 & 3) << 4);
    ws_sim_suspend(self->block, WS_SIM_AT_WAVE, "s_waitcnt");
}

// Hints that change no result. The host's streaming load would demand more alignment than the GPU's.
#define __builtin_amdgcn_sched_barrier(mask) ((void)0)
#define __builtin_amdgcn_sched_group_barrier(mask, size, id) ((void)0)
#define __builtin_amdgcn_s_setprio(priority) ((void)0)
#define __builtin_nontemporal_load(address) (*(address))
#define __builtin_nontemporal_store(value, address) ((void)(*(address) = (value)))
