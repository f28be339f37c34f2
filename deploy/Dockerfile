# From the repository's root: docker build --file deploy/Dockerfile --tag odesweep .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
# The driver API to bind, which must match the image below. Building needs no CUDA.
ENV CUDARC_CUDA_VERSION=13000
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked --bin odesweep && cp target/release/odesweep /odesweep

# Kernels are compiled at run time, with NVRTC and the toolkit's headers: hence `devel`.
FROM nvidia/cuda:13.0.0-devel-ubuntu24.04
COPY --from=build /odesweep /usr/local/bin/odesweep
# A new named volume takes its owner from the folder that it covers.
RUN install --directory --owner=10001 --group=10001 /volume /cache
USER 10001:10001
ENV HOME=/cache CUDA_PATH=/usr/local/cuda
WORKDIR /cache
ENTRYPOINT ["odesweep"]
