# A minimal Debian for ROCFORGE_BASE_IMAGE=bootstrap. The tar file holds the essential packages
# twice: unpacked, so that dpkg runs, and as /debs, so that it can install them properly.
FROM scratch AS unpacked
ADD root.tar /
RUN export DEBIAN_FRONTEND=noninteractive \
 && ln -s mawk /usr/bin/awk \
 && dpkg --install --force-depends /debs/base-passwd_*.deb \
 && dpkg --install --force-depends /debs/*.deb \
 && rm -r /debs

FROM scratch
COPY --from=unpacked / /
CMD ["bash"]
