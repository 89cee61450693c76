# Accounts for the cluster of compose.yaml. They are on a volume that only the service "user" can write:
#
#   export COMPOSE_FILE=deploy/compose.yaml:deploy/compose.accounts.yaml
#   docker compose run --rm --build user add ops --admin
#   docker compose up --build --wait
x-protected: &protected
  environment: {ESCROWMQ_allowAnonymous: "false", ESCROWMQ_aclFile: /accounts/plain_acl.yml}
  volumes: [{type: volume, source: accounts, target: /accounts, read_only: true}]

services:
  # A new volume takes its owner from the image's folder on which it is first mounted.
  user:
    build: ..
    profiles: [tools]
    entrypoint: [escrowmq, user]
    command: [list]
    environment: {ESCROWMQ_aclFile: /var/lib/escrowmq/plain_acl.yml}
    volumes: ["accounts:/var/lib/escrowmq"]
    network_mode: none
    read_only: true
    cap_drop: [ALL]

  nameserver-0: *protected
  nameserver-1: *protected
  broker-0: *protected
  broker-1: *protected
  broker-2: *protected

volumes:
  accounts:
