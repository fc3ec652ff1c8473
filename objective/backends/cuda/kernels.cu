// The objective on a GPU: the algorithm of cpu/tiles.py and cpu/relax.py, with a block a palette.
//
// Compile with -DDIMS=<channels>. Nothing here needs a header or a warp intrinsic, so NVRTC takes the
// file as it is, and so does a C++ compiler under the tests' emulation.
//
// Floats choose labels. Sums are 64-bit integers in global memory, where their atomics are native, and
// doubles are used only once a cluster, never once a point.

#define TILE 32            // Points that share a bounding box: one warp's worth.
#define COLUMNS (DIMS + 1) // Of a plane (slopes, offset) and of a row of sums (coordinates, count).
#define MAX_THREADS 1024
#define MASK_WORDS 1024    // Shared words that hold tiles' rivals, a bit a centre.
#define ORIGIN 128.0
#define SLACK 0.5f         // A centre must lose by more than rounding to be skipped, so ties stay exact.
#define FAR 1e30f
#define FINISHED -1        // In place of a step's number.

// Share `count` items between the threads of a block, or of the whole grid.
#define BLOCK_FOR(i, count) for (int i = threadIdx.x; i < (count); i += blockDim.x)
#define GRID_FOR(i, count) \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += gridDim.x * blockDim.x)

struct Level {
    const long long* totals; // (cells + 1, COLUMNS): running sums.
    const float* points;     // (tiles, DIMS, TILE): cell means less ORIGIN.
    const float* boxes;      // (tiles, 2, DIMS): middles and half-widths.
    int cells, tiles;
};

struct Terms {
    double scale, squares, pull, cap_mass, least_cap;
    int fixed; // The number of leading centres that never move.
};

// The palette that a block is relaxing, and its clusters.
struct Palette {
    int colors;
    double* centers;        // (colors, DIMS)
    long long* sums;        // (colors, COLUMNS)
    unsigned short* labels; // (tiles, TILE)
    float* planes;          // (colors, COLUMNS)
    float* moved;           // (2 * colors, COLUMNS): the old and new planes of the centres that moved.
    int* dirty;             // (tiles,): the tiles that they can reach.
};

// ---- Assignment ----

__device__ void read_point(const float* points, int cell, float* point) {
    for (int axis = 0; axis < DIMS; axis++)
        point[axis] = points[((long long)(cell / TILE) * DIMS + axis) * TILE + cell % TILE];
}

__device__ float plane_at(const float* plane, const float* point) {
    float value = plane[DIMS];
    for (int axis = 0; axis < DIMS; axis++) value = fmaf(plane[axis], point[axis], value);
    return value;
}

// Whether `plane` may beat `pivot` anywhere in a box.
__device__ bool contends(const float* plane, const float* pivot, const float* box) {
    float margin = plane[DIMS] - pivot[DIMS];
    for (int axis = 0; axis < DIMS; axis++) {
        float slope = plane[axis] - pivot[axis];
        margin += slope * box[axis] - fabsf(slope) * box[DIMS + axis];
    }
    return margin < SLACK;
}

// Add a cell to a cluster's sums, or take it away.
__device__ void credit(const long long* totals, int cell, long long* sums, int cluster, int sign) {
    const long long* below = totals + (long long)cell * COLUMNS;
    for (int column = 0; column < COLUMNS; column++) {
        long long amount = sign * (below[COLUMNS + column] - below[column]);
        atomicAdd((unsigned long long*)sums + cluster * COLUMNS + column, (unsigned long long)amount);
    }
}

__device__ const float* pivot_of(const Palette& own, int tile) {
    return own.planes + own.labels[tile * TILE + TILE / 2] * COLUMNS;
}

// List the tiles in which a centre that moved could have held a point, or could now take one.
__device__ int list_dirty_tiles(const Level& level, const Palette& own, int moved) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    BLOCK_FOR(tile, level.tiles) {
        const float *pivot = pivot_of(own, tile), *box = level.boxes + tile * 2 * DIMS;
        bool dirty = moved >= own.colors;
        for (int m = 0; m < moved && !dirty; m++) dirty = contends(own.moved + m * COLUMNS, pivot, box);
        if (dirty) own.dirty[atomicAdd(&count, 1)] = tile;
    }
    __syncthreads();
    return count;
}

// Give a cell the best of its tile's rivals, the first among equals.
__device__ void reassign_cell(const Level& level, const Palette& own, int cell, const unsigned* rivals, int words) {
    float point[DIMS], least = FAR;
    int old = own.labels[cell], best = old;
    read_point(level.points, cell, point);
    for (int word = 0; word < words; word++)
        for (unsigned bits = rivals[word]; bits; bits &= bits - 1) {
            int k = word * 32 + __ffs(bits) - 1;
            float value = plane_at(own.planes + k * COLUMNS, point);
            if (value < least) least = value, best = k;
        }
    if (best == old) return;
    own.labels[cell] = best;
    if (cell >= level.cells) return; // It only fills the last tile.
    credit(level.totals, cell, own.sums, old, -1);
    credit(level.totals, cell, own.sums, best, 1);
}

// Bring labels and sums up to date in the last few of `dirty` tiles, and return how many are left.
__device__ int reassign_some(const Level& level, const Palette& own, int dirty) {
    __shared__ unsigned rivals[MASK_WORDS];
    int words = (own.colors + 31) / 32, tiles = min(MASK_WORDS / words, dirty), first = dirty - tiles;
    BLOCK_FOR(i, tiles * words) {
        int tile = own.dirty[first + i / words], base = i % words * 32;
        const float *pivot = pivot_of(own, tile), *box = level.boxes + tile * 2 * DIMS;
        unsigned bits = 0;
        for (int bit = 0; bit < min(32, own.colors - base); bit++)
            bits |= (unsigned)contends(own.planes + (base + bit) * COLUMNS, pivot, box) << bit;
        rivals[i] = bits;
    }
    __syncthreads(); // Rivals are complete.
    BLOCK_FOR(i, tiles * TILE) {
        int cell = own.dirty[first + i / TILE] * TILE + i % TILE;
        reassign_cell(level, own, cell, rivals + i / TILE * words, words);
    }
    return first;
}

// ---- Centres: the closed forms of terms.py ----

// Add up a value from each of the first `items` threads, in a fixed order. Every thread gets the total.
__device__ double block_sum(double value, int items) {
    __shared__ double partial[MAX_THREADS];
    partial[threadIdx.x] = value;
    __syncthreads();
    for (int left = min(items, (int)blockDim.x); left > 1; left = (left + 1) / 2) {
        if ((int)threadIdx.x < left / 2) partial[threadIdx.x] += partial[threadIdx.x + (left + 1) / 2];
        __syncthreads();
    }
    double total = partial[0];
    __syncthreads();
    return total;
}

__device__ double corner_of(double value) { return value > 127.5 ? 255.0 : 0.0; }

__device__ double cost_of(const double* color) {
    double squared = 0;
    for (int axis = 0; axis < DIMS; axis++) {
        double offset = color[axis] - corner_of(color[axis]);
        squared += offset * offset;
    }
    return sqrt(squared);
}

__device__ double squared_gap(const double* a, const double* b) {
    double squared = 0;
    for (int axis = 0; axis < DIMS; axis++) squared += (a[axis] - b[axis]) * (a[axis] - b[axis]);
    return squared;
}

// Newton's method, which ends exactly on a piecewise linear function.
__device__ double best_cap(const Terms& terms, const Palette& own, const double* distances) {
    for (double cap = terms.least_cap;;) {
        double mass = 0, moment = 0;
        BLOCK_FOR(k, own.colors) {
            double reach = distances[k] - terms.pull;
            double count = k >= terms.fixed && reach > cap ? own.sums[k * COLUMNS + DIMS] : 0;
            mass += count, moment += count * reach;
        }
        mass = block_sum(mass, own.colors);
        moment = block_sum(moment, own.colors) - terms.cap_mass;
        if (mass == 0 || moment / mass <= cap) return cap;
        cap = moment / mass;
    }
}

// Write the clusters' best centres to `targets` and return their score.
__device__ double fit(const Terms& terms, const Palette& own, double* targets, double* distances) {
    bool plain = terms.pull == 0 && terms.cap_mass == 0;
    double total = 0, cap = FAR;
    BLOCK_FOR(k, own.colors) {
        const long long* sums = own.sums + k * COLUMNS;
        double share = sums[DIMS] ? 1.0 / sums[DIMS] : 0.0;
        for (int axis = 0; axis < DIMS; axis++) {
            targets[k * DIMS + axis] = sums[axis] * share;
            total -= targets[k * DIMS + axis] * sums[axis];
        }
        if (k < terms.fixed) {
            const double* center = own.centers + k * DIMS;
            total += sums[DIMS] * (squared_gap(targets + k * DIMS, center) + 2 * terms.pull * cost_of(center));
            for (int axis = 0; axis < DIMS; axis++) targets[k * DIMS + axis] = center[axis];
        }
        if (!plain) distances[k] = cost_of(targets + k * DIMS);
    }
    if (terms.cap_mass > 0) cap = best_cap(terms, own, distances);
    if (!plain) BLOCK_FOR(k, own.colors) {
        if (k < terms.fixed) continue;
        double distance = distances[k], cost = fmin(fmax(distance - terms.pull, 0.0), cap);
        double shrink = cost / fmax(distance, 1e-9), *target = targets + k * DIMS;
        total += own.sums[k * COLUMNS + DIMS] * ((distance - cost) * (distance - cost) + 2 * terms.pull * cost);
        for (int axis = 0; axis < DIMS; axis++)
            target[axis] = corner_of(target[axis]) + (target[axis] - corner_of(target[axis])) * shrink;
    }
    return terms.scale * (terms.squares + block_sum(total, own.colors) + 2 * terms.cap_mass * cap);
}

__device__ void write_plane(const Terms& terms, const double* center, float* plane) {
    double offset = terms.pull > 0 ? 2 * terms.pull * cost_of(center) : 0.0;
    for (int axis = 0; axis < DIMS; axis++) {
        offset += (center[axis] - ORIGIN) * (center[axis] - ORIGIN);
        plane[axis] = -2 * (center[axis] - ORIGIN);
    }
    plane[DIMS] = offset;
}

// Bring centre k's plane up to date, and list the old and the new one as moved.
__device__ void move_plane(const Terms& terms, const Palette& own, int k, int* moved) {
    float *plane = own.planes + k * COLUMNS, *entry = own.moved + atomicAdd(moved, 2) * COLUMNS;
    for (int column = 0; column < COLUMNS; column++) entry[column] = plane[column];
    write_plane(terms, own.centers + k * DIMS, plane);
    for (int column = 0; column < COLUMNS; column++) entry[COLUMNS + column] = plane[column];
}

// Take over a base palette's assignment, and return the number of planes that have moved since.
__device__ int inherit(
    const Level& level, const Terms& terms, const Palette& own,
    const double* centers, const unsigned short* labels, const long long* sums
) {
    __shared__ int moved;
    if (threadIdx.x == 0) moved = 0;
    __syncthreads();
    BLOCK_FOR(j, level.tiles * TILE) own.labels[j] = labels[j];
    BLOCK_FOR(j, own.colors * COLUMNS) own.sums[j] = sums[j];
    BLOCK_FOR(k, own.colors) {
        write_plane(terms, centers + k * DIMS, own.planes + k * COLUMNS);
        if (squared_gap(own.centers + k * DIMS, centers + k * DIMS) > 0) move_plane(terms, own, k, &moved);
    }
    __syncthreads();
    return moved;
}

// Move the centres that have enough to gain to their targets, and on, away from `behind`. Count the planes.
__device__ int advance(
    const Terms& terms, const Palette& own, const double* targets, const double* behind,
    double tolerance, double momentum
) {
    __shared__ int moved;
    if (threadIdx.x == 0) moved = 0;
    __syncthreads();
    BLOCK_FOR(k, own.colors) {
        double gap = squared_gap(targets + k * DIMS, own.centers + k * DIMS);
        if (terms.scale * own.sums[k * COLUMNS + DIMS] * gap <= tolerance) continue;
        for (int j = k * DIMS; j < (k + 1) * DIMS; j++)
            own.centers[j] = targets[j] + momentum * (targets[j] - behind[j]);
        move_plane(terms, own, k, &moved);
    }
    __syncthreads();
    return moved;
}

// ---- Kernels ----

// Lay a level's cell means out in tiles, and fit a box to each. The last cell fills the last tile.
extern "C" __global__ void load_level(const long long* totals, int cells, float* points, float* boxes) {
    GRID_FOR(row, (cells + TILE - 1) / TILE * DIMS) {
        int tile = row / DIMS, axis = row % DIMS;
        float low = FAR, high = -FAR, *box = boxes + tile * 2 * DIMS + axis;
        for (int lane = 0; lane < TILE; lane++) {
            const long long* below = totals + (long long)min(tile * TILE + lane, cells - 1) * COLUMNS;
            double share = 1.0 / (below[COLUMNS + DIMS] - below[DIMS]);
            float value = (below[COLUMNS + axis] - below[axis]) * share - ORIGIN;
            points[(long long)row * TILE + lane] = value;
            low = fminf(low, value), high = fmaxf(high, value);
        }
        box[0] = (high + low) / 2, box[DIMS] = (high - low) / 2;
    }
}

// Assign a level's cells to `planes` afresh. `sums` must start at zero.
extern "C" __global__ void assign_level(
    const long long* totals, const float* points, int cells, const float* planes, int colors,
    unsigned short* labels, long long* sums
) {
    GRID_FOR(cell, (cells + TILE - 1) / TILE * TILE) {
        float point[DIMS], least = FAR;
        int best = 0;
        read_point(points, cell, point);
        for (int k = 0; k < colors; k++) {
            float value = plane_at(planes + k * COLUMNS, point);
            if (value < least) least = value, best = k;
        }
        labels[cell] = best;
        if (cell < cells) credit(totals, cell, sums, best, 1);
    }
}

// Run Lloyd's steps from each palette in `centers`, in place, starting from the assignment of the base
// palette that `owners` names. From `owners` on, every array has a row for each block.
//
// A block pauses after about `cycles` of the clock, and the same launch again carries on from there.
// `progress` starts at zero. It holds the step, or FINISHED, and the dirty tiles left in that step.
extern "C" __global__ void __launch_bounds__(MAX_THREADS, 1) relax_batch(
    const long long* totals, const float* points, const float* boxes, int cells, int colors,
    double scale, double squares, double pull, double cap_mass, double least_cap, int fixed,
    int steps, double patience, double momentum, int cycles,
    const double* base_centers, const unsigned short* base_labels, const long long* base_sums,
    const double* tolerances, const int* owners, const double* thresholds,
    double* centers, long long* sums, double* scores, int* progress,
    unsigned short* labels, float* planes, int* dirty, double* fits
) {
    const long long deadline = clock64() + cycles, i = blockIdx.x, base = owners[i];
    const Level level = {totals, points, boxes, cells, (cells + TILE - 1) / TILE};
    const Terms terms = {scale, squares, pull, cap_mass, least_cap, fixed};
    const int size = colors * DIMS, rows = colors * COLUMNS, padded = level.tiles * TILE;
    const Palette own = {
        colors, centers + i * size, sums + i * rows, labels + i * padded,
        planes + i * 3 * rows, planes + (i * 3 + 1) * rows, dirty + i * level.tiles,
    };
    double* distances = fits + i * (colors + 2 * size);

    int step = progress[2 * i], left = progress[2 * i + 1];
    if (step == FINISHED) return;
    double score = step > 1 ? scores[i] : FAR;
    if (step == 0) {
        int moved = inherit(
            level, terms, own, base_centers + base * size, base_labels + base * padded, base_sums + base * rows
        );
        step = 1, left = list_dirty_tiles(level, own, moved);
    }
    do {
        if (left) {
            left = reassign_some(level, own, left);
            continue;
        }
        double *targets = distances + colors + step % 2 * size, before = score;
        const double* previous = distances + colors + (step + 1) % 2 * size;
        score = fit(terms, own, targets, distances);
        bool hopeless = step > 1 && score - patience * fabs(before - score) > thresholds[i];
        const double* behind = step > 1 && score < before ? previous : targets;
        int moved = step == steps || hopeless ? 0 : advance(terms, own, targets, behind, tolerances[base], momentum);
        if (moved) step++, left = list_dirty_tiles(level, own, moved);
        else step = FINISHED;
    } while (!__syncthreads_or(step == FINISHED || clock64() > deadline));
    if (threadIdx.x == 0) scores[i] = score, progress[2 * i] = step, progress[2 * i + 1] = left;
}
