#!/bin/sh
# Compares what gpuenv says of a GPU with what the GPU does, and prints a Markdown report to post.
#
#     scripts/check-gpu.sh [--env DIR] >report.md
#
# It needs gpuenv, nvcc and nvidia-smi on PATH, and neither root nor a network. The kernels start on the first GPU of
# CUDA_VISIBLE_DEVICES, as nvidia-smi numbers them. The arguments go to `gpuenv doctor --run`.
# It exits with 0 if all agrees, 1 if something does not, and 2 if it could not check.
set -eu

ARCHITECTURES="35 50 60 61 70 75 80 86 89 90 90a 100 100f 103 120 120f 121"
disagreements=0

give_up() {
    echo "check-gpu.sh: $1" >&2
    exit 2
}

# Prints a row of a table, from its first cells and a command that succeeds if they agree.
row() {
    cells=$1
    shift
    if "$@"; then
        echo "| $cells | yes |"
    else
        echo "| $cells | **NO** |"
        disagreements=$((disagreements + 1))
    fi
}

detected() {
    grep -F -- "$2" "$work/detect" | grep -q "^$1 "
}

compare_detection() {
    # Drivers before 510 do not know compute_cap.
    nvidia-smi --query-gpu=driver_version,name,compute_cap --format=csv,noheader >"$work/smi" 2>&1 ||
        nvidia-smi --query-gpu=driver_version,name --format=csv,noheader >"$work/smi" 2>&1 ||
        give_up "nvidia-smi failed: $(cat "$work/smi")"
    gpuenv detect >"$work/detect" || give_up "gpuenv detect failed"
    printf '\n## Detection\n\n%s\n%s\n%s\n\n' '```' "$(cat "$work/detect")" '```'
    printf '| nvidia-smi | gpuenv agrees |\n|---|---|\n'
    driver=$(sed -n '1s/,.*//p' "$work/smi")
    row "Driver $driver" detected Driver " $driver"
    number=0
    while IFS=, read -r _ name capability; do
        gpu="${name# } (compute capability${capability:+$capability)}"
        row "GPU $number:$name${capability:+,$capability}" detected "GPU $number" "$gpu"
        number=$((number + 1))
    done <"$work/smi"
    row "Number of GPUs: $number" [ "$(grep -c '^GPU [0-9]' "$work/detect")" -eq "$number" ]
}

write_sources() {
    cat >"$work/kernel.cu" <<'CUDA'
__global__ void mark(int *value) { *value = 42; }

extern "C" const char *start(void) {
    int *on_gpu, value = 0;
    cudaError_t error = cudaMalloc(&on_gpu, sizeof value);
    if (!error) {
        mark<<<1, 1>>>(on_gpu);
        error = cudaGetLastError();
    }
    if (!error) error = cudaMemcpy(&value, on_gpu, sizeof value, cudaMemcpyDeviceToHost);
    return error ? cudaGetErrorName(error) : value == 42 ? "runs" : "wrong result";
}
CUDA
    cat >"$work/start.c" <<'C'
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    const char *(*start)(void) = library ? (const char *(*)(void))dlsym(library, "start") : NULL;
    return puts(start ? start() : "does not load") < 0;
}
C
}

agrees() {
    case $1 in
    native | jit) [ "$2" = runs ] ;;
    no) [ "$2" != runs ] ;;
    *) false ;;
    esac
}

# Builds a library with only the code $2, for the architecture $1. One that this nvcc does not know is left out.
compare_kernel() {
    library=$work/$2.so
    nvcc -shared -Xcompiler -fPIC -gencode "arch=compute_$1,code=$2" -o "$library" "$work/kernel.cu" \
        >"$work/nvcc.log" 2>&1 || {
        left_out="$left_out $2"
        return
    }
    built=$((built + 1))
    verdict=$(gpuenv inspect --json "$library" | sed -n 's/.*"verdict": *"\([a-z]*\)".*/\1/p')
    outcome=$(timeout 120 "$work/start" "$library" 2>/dev/null) || outcome="crashed or hung"
    row "$2 | ${verdict:-none} | $outcome" agrees "$verdict" "$outcome"
}

compare_kernels() {
    write_sources
    nvcc -o "$work/start" "$work/start.c" -ldl >"$work/nvcc.log" 2>&1 || give_up "nvcc failed: $(cat "$work/nvcc.log")"
    printf '\n## Kernels\n\n| Code | Verdict | Outcome | They agree |\n|---|---|---|---|\n'
    built=0
    left_out=
    for architecture in $ARCHITECTURES; do
        compare_kernel "$architecture" "sm_$architecture"
        compare_kernel "$architecture" "compute_$architecture"
    done
    [ "$built" -gt 0 ] || give_up "nvcc built no kernel: $(cat "$work/nvcc.log")"
    [ -z "$left_out" ] || printf '\nThis nvcc did not build:%s\n' "$left_out"
}

run_doctor() {
    printf '\n## doctor --run\n\n'
    status=0
    gpuenv doctor --run --report --offline "$@" || status=$?
    case $status in
    0) ;;
    1) disagreements=$((disagreements + 1)) ;;
    *) echo "Not run: doctor needs an environment with a framework. Name one with --env DIR." ;;
    esac
}

for program in gpuenv nvcc nvidia-smi; do
    command -v "$program" >/dev/null || give_up "$program is not on PATH"
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 2' HUP INT TERM

visible=${CUDA_VISIBLE_DEVICES-0}
[ -n "$visible" ] || give_up "CUDA_VISIBLE_DEVICES is empty, which hides every GPU"
# Without the cache, the driver has to compile each PTX itself.
export CUDA_VISIBLE_DEVICES="${visible%%,*}" CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_CACHE_DISABLE=1 NO_COLOR=1

printf '# GPU check\n\n%s, nvcc %s\n' "$(gpuenv --version)" "$(nvcc --version | sed -n 's/.*release \([0-9.]*\).*/\1/p')"
compare_detection
compare_kernels
run_doctor "$@"

if [ "$disagreements" -gt 0 ]; then
    printf '\n**Checks that failed: %s.**\n' "$disagreements"
    exit 1
fi
printf '\nEvery check that ran passed.\n'
