# A test double for a Linux that is not Debian, as no registry's image is within reach of the tests.
# It has Python, git and glibc's headers, but no package manager and of GCC only its libraries.
ARG BASE
FROM ${BASE}
RUN rm -rf /etc/apt /etc/debian_version /usr/lib/apt /usr/bin/apt* /usr/bin/dpkg* \
      /usr/share/keyrings /usr/include/c++ /usr/include/*/c++ /usr/lib/gcc \
 && printf 'ID=foreign\nNAME="Foreign Linux"\nVERSION_CODENAME=other\n' >/usr/lib/os-release
