# `rocforge image` assembles the context and builds this, with the classic builder.
ARG BASE

# The only stage that reaches the network, and the only one that sees the host's certificates and
# package settings. The images take nothing from it but what it downloaded.
FROM ${BASE} AS downloads
COPY host /run/rocforge
COPY download.sh runtime.txt builder.txt /tmp/
RUN sh /tmp/download.sh

# What compiling and running kernels needs. rocforge and its store are mounted.
FROM ${BASE} AS runtime
COPY --from=downloads /downloads/runtime /
RUN DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /debs/*.deb \
 && rm -r /debs \
 && python3 -m venv --without-pip /opt/rocforge/venv
ENV PATH=/opt/rocforge/venv/bin:$PATH LANG=C.UTF-8

# What a build needs. The compiler comes with the recipe's base.
FROM runtime AS builder
COPY --from=downloads /downloads/builder /
RUN DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /debs/*.deb \
 && rm -r /debs

# The toolchain and the dialect as the builder made them, and rocforge itself.
FROM builder AS dev
RUN useradd --create-home --shell /bin/bash dev
COPY store /opt/rocforge/store
COPY rocforge /opt/rocforge/python/rocforge
RUN cd /opt/rocforge \
 && ln -s store/toolchains/* toolchain \
 && ln -s store/dialects/* dialect \
 && echo "$PWD/python" >"$(echo venv/lib/*/site-packages)/rocforge.pth" \
 && python -m compileall -q python \
 && printf '#!/opt/rocforge/venv/bin/python\nfrom rocforge.__main__ import main\nmain()\n' >venv/bin/rocforge \
 && chmod 755 venv/bin/rocforge \
 && echo "PATH=$PWD/toolchain/bin:$PWD/dialect/bin:$PWD/venv/bin:\$PATH" >/etc/profile.d/rocforge.sh
ENV PATH=/opt/rocforge/toolchain/bin:/opt/rocforge/dialect/bin:$PATH \
    HIP_PLATFORM=amd \
    LLVM_DIR=/opt/rocforge/toolchain/lib/cmake/llvm \
    MLIR_DIR=/opt/rocforge/toolchain/lib/cmake/mlir \
    ROCM_PATH=/opt/rocforge/toolchain/toolkit \
    ROCFORGE_TOOLKIT=/opt/rocforge/toolchain/toolkit \
    ROCFORGE_CONTAINER=rocforge-dev \
    ROCFORGE_VENV=/tmp/rocforge-venv
USER dev
CMD ["bash"]
