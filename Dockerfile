FROM python:3.15-slim AS build
RUN python -m venv /opt/teamsite
WORKDIR /source
COPY requirements.txt ./
RUN /opt/teamsite/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/teamsite/bin/pip install --no-cache-dir --constraint requirements.txt ".[compute,knowledge,ocr,tracing]" uv

FROM node:26-slim AS node

FROM python:3.15-slim
# Most MCP servers are started with uvx, which came with uv above, or with npx. Node.js needs libatomic.
# Python's sandbox needs libseccomp, and its charts need a font for Chinese, Japanese and Korean.
# Scans need Tesseract's data.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libatomic1 libseccomp2 fonts-wqy-microhei \
        tesseract-ocr-eng tesseract-ocr-osd \
    && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && npx --version
RUN useradd --uid 1000 --create-home teamsite && install -d -o teamsite -g teamsite -m 700 /data
COPY --from=build /opt/teamsite /opt/teamsite
ENV PATH=/opt/teamsite/bin:$PATH TEAMSITE_DATA_DIR=/data PYTHONUNBUFFERED=1
USER teamsite
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=5); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
CMD ["teamsite", "serve", "--host", "0.0.0.0"]
