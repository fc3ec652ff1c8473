/* What every library of kernels holds besides them: the checks at the boundary, and Numba's allocator.
 *
 * It uses only Python's stable ABI, and declares that itself, so a build needs no headers.
 * optimizing.py appends, for each kernel, a table of signatures and a check of shapes. */

typedef long long Size;
typedef struct Object Object;
typedef union { Size integer; double real; void *pointer; } Word;

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#define IMPORT __declspec(dllimport)
#else
#define EXPORT __attribute__((visibility("default")))
#define IMPORT extern
#endif

IMPORT Object *PyExc_TypeError, *PyExc_ValueError, *PyExc_IndexError, *PyExc_MemoryError;
Object *Py_BuildValue(const char *, ...), *PyObject_CallFunction(Object *, const char *, ...);
Object *PyObject_GetAttrString(Object *, const char *), *PyErr_Occurred(void);
Object *PyTuple_New(Size), *PyTuple_GetItem(Object *, Size);
Object *PyBool_FromLong(long), *PyCapsule_New(void *, const char *, void (*)(Object *));
void *PyCapsule_GetPointer(Object *, const char *), *PyEval_SaveThread(void), PyEval_RestoreThread(void *);
void Py_IncRef(Object *), Py_DecRef(Object *), PyErr_Clear(void), PyErr_SetString(Object *, const char *);
int PyTuple_SetItem(Object *, Size, Object *), PyObject_IsTrue(Object *);
Size PyTuple_Size(Object *), PyLong_AsLongLong(Object *);
double PyFloat_AsDouble(Object *);
void *malloc(__SIZE_TYPE__), free(void *);

/* Numba's reference-counted block of memory, and its array. Shape and then strides end the array. */
typedef struct { Size references; void *destructor, *context, *data; Size size; void *allocator; } Block;
typedef struct { Block *block; Object *parent; Size count, itemsize; void *data; Size extents[]; } Array;

/* NumPy's array interface, which `__array_struct__` holds. */
typedef struct { int two, rank; char kind; int itemsize, flags; Size *shape, *strides; void *data, *descr; } Interface;
enum { CONTIGUOUS = 0x1, ALIGNED = 0x100, NOT_SWAPPED = 0x200, WRITABLE = 0x400 };

/* One value in a signature. The members of a tuple follow it. `count` is their number, or an array's rank. */
typedef struct {
    enum { NONE, BOOLEAN, INTEGER, REAL, ARRAY, TUPLE } tag;
    int count;
    const char *demand;
    char kind;
    int itemsize, writable;
} Field;
typedef struct { int (*entry)(Word *); const char *(*check)(const Word *); const Field *arguments, *result; } Signature;
typedef struct { const Field *field; Word *word; } Cursor;

enum { CACHE_LINE = 64 };

Block *NRT_MemInfo_alloc_aligned(Size size, unsigned alignment) {
    (void)alignment; /* A cache line is more than Numba ever asks for. */
    Block *block = malloc(sizeof(Block) + CACHE_LINE + size);
    if (block)
        *block = (Block){1, 0, 0, (void *)(((Size)(block + 1) + CACHE_LINE - 1) & -CACHE_LINE), size, 0};
    return block;
}

void NRT_MemInfo_call_dtor(Block *block) { free(block); }

void NRT_decref(Block *block) {
    if (block && !__atomic_sub_fetch(&block->references, 1, __ATOMIC_ACQ_REL))
        free(block);
}

static int flags_of(const Field *field) { return CONTIGUOUS | ALIGNED | NOT_SWAPPED | field->writable * WRITABLE; }

static int read_array(Object *object, const Field *field, Array *array) {
    Object *capsule = PyObject_GetAttrString(object, "__array_struct__");
    Interface *given = capsule ? PyCapsule_GetPointer(capsule, 0) : 0;
    int fits = given && given->rank == field->count && given->kind == field->kind
               && given->itemsize == field->itemsize && (given->flags & flags_of(field)) == flags_of(field);
    if (fits) {
        *array = (Array){0, 0, 1, field->itemsize, given->data}; /* With no block, nothing counts references. */
        for (int axis = given->rank - 1; axis >= 0; axis--) {
            array->extents[axis] = given->shape[axis];
            array->extents[given->rank + axis] = array->count * array->itemsize;
            array->count *= given->shape[axis];
        }
    }
    Py_DecRef(capsule);
    return fits;
}

/* Turn an object into words. If it does not fit, return 0 with the cursor just past the field that refused it. */
static int read_value(Object *object, Cursor *at) {
    const Field *field = at->field++;
    if (field->tag == TUPLE) {
        int fits = PyTuple_Size(object) == field->count;
        for (int n = 0; fits && n < field->count; n++)
            fits = read_value(PyTuple_GetItem(object, n), at);
        return fits;
    }
    Word *word = at->word++;
    if (field->tag == ARRAY) {
        at->word = (Word *)(((Array *)word)->extents + 2 * field->count);
        return read_array(object, field, (Array *)word);
    }
    if (field->tag == REAL)
        word->real = PyFloat_AsDouble(object);
    else
        word->integer = field->tag == BOOLEAN ? PyObject_IsTrue(object) : PyLong_AsLongLong(object);
    return !PyErr_Occurred();
}

/* A returned array keeps its block alive or, if it is a view of an argument, the arguments. */
typedef struct { Interface interface; Block *block; Object *arguments; Size extents[]; } Returned;

static void release(Object *capsule) {
    Returned *returned = PyCapsule_GetPointer(capsule, 0);
    NRT_decref(returned->block);
    Py_DecRef(returned->arguments);
    free(returned);
}

static Object *make_array(const Field *field, Array *array, Object *arguments, Object *as_array) {
    int rank = field->count;
    Returned *returned = malloc(sizeof(Returned) + 2 * rank * sizeof(Size));
    if (!returned)
        return PyErr_SetString(PyExc_MemoryError, "A kernel could not return an array."), (Object *)0;
    Size *shape = returned->extents;
    for (int n = 0; n < 2 * rank; n++)
        shape[n] = array->extents[n];
    returned->interface =
        (Interface){2, rank, field->kind, field->itemsize, flags_of(field), shape, shape + rank, array->data, 0};
    returned->block = array->block;
    Py_IncRef(returned->arguments = array->block ? 0 : arguments);
    return PyObject_CallFunction(as_array, "(N)", PyCapsule_New(returned, 0, release));
}

/* Turn words into an object. */
static Object *make_value(Cursor *at, Object *arguments, Object *as_array) {
    const Field *field = at->field++;
    if (field->tag == TUPLE) {
        Object *tuple = PyTuple_New(field->count);
        for (int n = 0; tuple && n < field->count; n++) {
            Object *member = make_value(at, arguments, as_array);
            if (!member)
                return Py_DecRef(tuple), member;
            PyTuple_SetItem(tuple, n, member);
        }
        return tuple;
    }
    Word *word = at->word++;
    switch (field->tag) {
    case ARRAY:
        at->word = (Word *)(((Array *)word)->extents + 2 * field->count);
        return make_array(field, (Array *)word, arguments, as_array);
    case REAL: return Py_BuildValue("d", word->real);
    case INTEGER: return Py_BuildValue("L", word->integer);
    case BOOLEAN: return PyBool_FromLong(word->integer != 0);
    default: return Py_BuildValue("");
    }
}

/* Run the first signature that the arguments fit, or raise the objection of the one that they fit furthest. */
static Object *call(const Signature *signature, Word *words, Object *arguments, Object *as_array) {
    const char *objection = 0;
    for (Size furthest = 0; signature->entry; signature++) {
        Cursor at = {signature->arguments, words};
        if (read_value(arguments, &at)) {
            const char *mismatch = signature->check(words);
            if (mismatch)
                return PyErr_SetString(PyExc_ValueError, mismatch), (Object *)0;
            void *thread = PyEval_SaveThread();
            int failed = signature->entry(words);
            PyEval_RestoreThread(thread);
            if (failed && CHECKS_BOUNDS)
                return PyErr_SetString(PyExc_IndexError, "A kernel's index is out of bounds."), (Object *)0;
            if (failed) /* Kernels raise nothing themselves. */
                return PyErr_SetString(PyExc_MemoryError, "A kernel could not allocate an array."), (Object *)0;
            return make_value(&(Cursor){signature->result, words}, arguments, as_array);
        }
        PyErr_Clear();
        if (at.field - signature->arguments > furthest)
            furthest = at.field - signature->arguments, objection = at.field[-1].demand;
    }
    PyErr_SetString(PyExc_TypeError, objection);
    return 0;
}
