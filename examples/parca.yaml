# Parca scrapes a service as if it were written in Go.
#
#     wickprof run --http 6060 --types default,threads -- ./server
#     parca --config-path parca.yaml

object_storage:
  bucket:
    type: FILESYSTEM
    config:
      directory: ./parca-data

scrape_configs:
  - job_name: server
    scrape_interval: 10s
    static_configs:
      - targets: ["127.0.0.1:6060"]
    # With --http-token @/etc/wickprof/scrape-token:
    # authorization:
    #   credentials_file: /etc/wickprof/scrape-token
