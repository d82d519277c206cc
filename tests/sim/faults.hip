// Kernels for the simulator's checks. Most have one fault, which an argument turns on.
WS_FN int thread()
{
    return __builtin_amdgcn_workitem_id_x();
}

WS_FN void barrier()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

WS_FN int neighbour(int value)
{
    return __builtin_amdgcn_update_dpp(0, value, 0xb1, 15, 15, false);
}

// Threads from 64 on read what the first 64 wrote.
WS_KERNEL(128, 1) void pass_on(int *out, int with_barrier)
{
    WS_LDS(int[64], cells);
    if (thread() < 64) cells[thread()] = thread();
    if (with_barrier) barrier();
    if (thread() >= 64) out[thread() - 64] = cells[thread() - 64];
}

WS_KERNEL(32, 1) void mirror_in_wave(int *out, int with_barrier)
{
    WS_LDS(int[32], cells);
    cells[thread()] = thread();
    if (with_barrier) __builtin_amdgcn_wave_barrier();
    out[thread()] = cells[31 - thread()];
}

WS_KERNEL(128, 1) void move_below(int *out, int threads)
{
    if (thread() < threads) out[thread()] = neighbour(thread());
}

WS_KERNEL(128, 1) void move_in_branches(int *out, int threads)
{
    if (thread() < threads)
        out[thread()] = neighbour(thread()) / threads;
    else
        out[0] -= neighbour(out[1]);
}

WS_KERNEL(128, 1) void barrier_below(int *out, int threads)
{
    if (thread() >= threads) return;
    barrier();
    out[thread()] = 1;
}

WS_KERNEL(128, 1) void barrier_in_branches(int *out, int threads)
{
    if (thread() < threads) {
        out[0]++;
        barrier();
        out[1] /= threads;
    } else {
        barrier();
    }
}

// An optimiser would like a copy of the loop's tail, move included, for each side of the branch.
WS_KERNEL(128, 1) void branch_before_move(int *out, int turns)
{
    const bool odd = thread() & 1;
    int value = 0;
    for (int turn = 0; turn < turns; turn++) {
        if (odd) out[thread()]++;
        value += neighbour(thread());
        if (!odd) out[thread()] = value;
    }
}

WS_KERNEL(3 * 32, 1) void store_at(int *out, int index)
{
    out[index] = 5;
}

WS_KERNEL(32, 1) void store_in_lds(int *, int index)
{
    WS_LDS(int[], cells);
    cells[index] = 5;
}

WS_TABLE int weights[] = {1, 100, 10000};

// Lists the threads in the order in which they run.
WS_KERNEL(1024, 1) void take_turns(int *list, int *count)
{
    int block = __builtin_amdgcn_workgroup_id_x() * weights[0] +
                __builtin_amdgcn_workgroup_id_y() * weights[1] +
                __builtin_amdgcn_workgroup_id_z() * weights[2];
    WS_OPAQUE(block);
    list[__atomic_fetch_add(count, 1, __ATOMIC_RELAXED)] = block * 1024 + thread();
}

WS_KERNEL(1, 1) void keep_arguments(double *out, float a, long long b, int c)
{
    out[0] = a, out[1] = b, out[2] = c;
}

// Two copies to LDS, and a wait for all but `left` of them. Each thread then reads its neighbour's.
WS_KERNEL(64, 1) void copy_and_wait(int *out, int left)
{
    WS_LDS(int[128], lds);
    const int t = __builtin_amdgcn_workitem_id_x(), values[2] = {t, 100 + t};
    lds[t] = lds[64 + t] = 7;
    __builtin_amdgcn_s_barrier();
    for (int i = 0; i < 2; i++) __builtin_amdgcn_global_load_lds(values + i, lds + 64 * i, 4, 0, 0);
    if (left >= 0)
        __builtin_amdgcn_s_waitcnt(0x0f70 | left);
    else
        __builtin_amdgcn_s_barrier();
    out[t] = lds[t ^ 1], out[64 + t] = lds[64 + (t ^ 1)];
}
