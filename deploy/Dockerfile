# From the repository's root: docker build --file deploy/Dockerfile --tag postkeep .
FROM python:3.13-slim
COPY pyproject.toml README.md LICENSE requirements/run.txt /source/
COPY src /source/src
RUN pip install --no-cache-dir --requirement /source/run.txt /source \
    && rm -r /source \
    && useradd --create-home postkeep \
    && install --directory --owner postkeep --mode 0700 /data
USER postkeep
ENV POSTKEEP_HOME=/data HF_HOME=/data/models
VOLUME /data
EXPOSE 8025
ENTRYPOINT ["postkeep"]
CMD ["serve", "--listen", "0.0.0.0:8025"]
