// One launch: `launch KERNEL BLOCKS THREADS`. Each argument comes on standard input as a 64-bit length and
// its bytes, and gets an allocation of exactly that size. All go back on standard output afterwards.
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "cuda.hpp"
#include "kernels.cu"

std::vector<std::vector<char>> arguments;

template <class T> T argument(size_t n) {
    char* bytes = arguments.at(n).data();
    if constexpr (std::is_pointer_v<T>) return reinterpret_cast<T>(bytes);
    else return *reinterpret_cast<T*>(bytes);
}

template <class... T> void launch(void (*kernel)(T...)) {
    std::barrier<> barrier(blockDim.x);
    block_barrier = &barrier;
    std::vector<std::jthread> threads;
    for (unsigned thread = 0; thread < blockDim.x; thread++)
        threads.emplace_back([=] {
            threadIdx.x = thread;
            for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
                [=]<size_t... n>(std::index_sequence<n...>) { kernel(argument<T>(n)...); }(std::index_sequence_for<T...>());
                __syncthreads();
            }
        });
}

int main(int, char** words) {
    std::string name = words[1];
    gridDim.x = std::stoi(words[2]), blockDim.x = std::stoi(words[3]);
    for (size_t size; fread(&size, sizeof size, 1, stdin);)
        if (fread(arguments.emplace_back(size).data(), 1, size, stdin) != size) return 1;
    if (name == "load_level") launch(load_level);
    else if (name == "assign_level") launch(assign_level);
    else if (name == "relax_batch") launch(relax_batch);
    else return 1;
    for (auto& bytes : arguments) fwrite(bytes.data(), 1, bytes.size(), stdout);
}
