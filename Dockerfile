# The mock server alone: `tapline serve`, with no browser. See docs/install.md.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --profile published --locked -p tapline

FROM debian:bookworm-slim
RUN useradd --create-home --uid 1000 tapline && install -d -o tapline /mocks
COPY --from=build /source/target/published/tapline /usr/local/bin/tapline
USER 1000
WORKDIR /mocks
EXPOSE 8080
# A published port does not reach the container's loopback address.
ENTRYPOINT ["tapline", "serve", "--bind-address", "0.0.0.0"]
