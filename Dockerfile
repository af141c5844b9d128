FROM python:3.12-slim

RUN useradd --create-home --uid 10001 shark && install -d -o shark /data /kernels
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && rm -r /source

USER shark
WORKDIR /data
ENV SHARK_DATA_DIR=/data NUMBA_CACHE_DIR=/kernels
# Compiled kernels are specific to a processor. On another kind, a worker compiles them again as it starts.
RUN python -c "from shark_engine.job.run import warm_up; warm_up()"

EXPOSE 8000
CMD ["shark", "serve", "--host", "0.0.0.0"]
