services:
  kwire:
    build: { context: .., dockerfile: Containerfile }
    # For a proxy on this machine, which adds TLS.
    ports: ["127.0.0.1:8080:8080"]
    env_file: secrets.env
    volumes:
      - ./kwire.toml:/etc/kwire/kwire.toml:ro
      - audit:/var/log/kwire
      - store:/var/lib/kwire
    read_only: true
    stop_grace_period: 40s
    restart: unless-stopped

volumes:
  audit:
  store:
