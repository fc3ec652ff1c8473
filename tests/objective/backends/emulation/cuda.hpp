// Just enough of CUDA to run a kernel on the CPU: a thread for each thread, and blocks one after another.
#include <algorithm>
#include <atomic>
#include <barrier>
#include <cmath>

#define __device__
#define __global__
#define __launch_bounds__(threads, blocks)
#define __shared__ static

struct Index { unsigned x; };
inline thread_local Index threadIdx, blockIdx;
inline Index blockDim, gridDim;
inline std::barrier<>* block_barrier;

using std::min;
inline void __syncthreads() { block_barrier->arrive_and_wait(); }
inline long long clock64() {
    static thread_local long long readings; // Time passes only by being read, so that runs repeat.
    return readings++;
}
inline int __syncthreads_or(int vote) {
    // It is one barrier on a GPU. Here the vote takes more, in a row, which orders nothing else.
    static std::atomic<int> any;
    if (vote) any.store(1, std::memory_order_relaxed);
    __syncthreads();
    int outcome = any.load(std::memory_order_relaxed);
    __syncthreads();
    any.store(0, std::memory_order_relaxed);
    __syncthreads();
    return outcome;
}
inline int __ffs(int bits) { return __builtin_ffs(bits); }

// Relaxed, as on a GPU, so that an atomic cannot hide a missing barrier.
template <class T> T atomicAdd(T* address, T amount) {
    return std::atomic_ref<T>(*address).fetch_add(amount, std::memory_order_relaxed);
}
