FROM debian:12 AS build
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
WORKDIR /src
COPY . .
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates && tools/toolchain.sh
RUN ./dev package

FROM debian:12-slim
RUN --mount=from=build,source=/src/build/packages,target=/packages \
    apt-get update -qq && apt-get install -y -qq --no-install-recommends /packages/*.deb && rm -rf /var/lib/apt/lists
RUN useradd --uid 10001 --home-dir /data --create-home bycatch
USER 10001
WORKDIR /data
ENTRYPOINT ["bycatch"]
