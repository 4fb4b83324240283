FROM python:3.11-slim
COPY vendor/gpuenv /usr/local/bin/
WORKDIR /app
ENV GPUENV_TARGET=cluster
# Only these two, so that a change to the code does not install again.
COPY gpuenv.toml gpuenv.lock ./
RUN gpuenv install --locked --no-dev --no-cache --compile-bytecode
COPY . .
ENTRYPOINT ["gpuenv", "run"]
