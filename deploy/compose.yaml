# Two NameServers and a group of three brokers, for clients on this host:
#
#   docker compose -f deploy/compose.yaml up --build --wait
#   export NAMESRV_ADDR='127.0.0.1:9876;127.0.0.1:9877'
#
# A broker has one address, for clients and for the slaves that relay to it. So all share one network
# namespace, as in a Kubernetes pod, and 127.0.0.1:10911 names the same broker inside and on the host.
name: escrowmq

x-server: &server
  build: ..
  network_mode: service:network
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-broker: &broker
  <<: *server
  command: [broker]
  depends_on:
    nameserver-0: {condition: service_healthy}
    nameserver-1: {condition: service_healthy}

# Anybody who reaches a port may do anything, unless compose.accounts.yaml is added. Without it, publish none beyond 127.0.0.1.
x-group: &group
  ESCROWMQ_allowAnonymous: "true"
  ESCROWMQ_namesrvAddr: 127.0.0.1:9876;127.0.0.1:9877
  ESCROWMQ_brokerName: broker-a
  ESCROWMQ_brokerIP1: 127.0.0.1

services:
  # Only holds the namespace and its ports, so that any server can be stopped without the others.
  network:
    image: busybox:1.37
    command: [sleep, infinity]
    init: true
    user: "65532:65532"
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    ports:
      - 127.0.0.1:9876-9877:9876-9877 # NameServers
      - 127.0.0.1:10911:10911 # brokers
      - 127.0.0.1:10921:10921
      - 127.0.0.1:10931:10931
      - 127.0.0.1:8080-8082:8080-8082 # their consoles and metrics

  nameserver-0:
    <<: *server
    command: [nameserver]
    environment: {ESCROWMQ_allowAnonymous: "true", ESCROWMQ_listenPort: "9876"}
    healthcheck: {test: [CMD, escrowmq, health, "127.0.0.1:9876"]}

  nameserver-1:
    <<: *server
    command: [nameserver]
    environment: {ESCROWMQ_allowAnonymous: "true", ESCROWMQ_listenPort: "9877"}
    healthcheck: {test: [CMD, escrowmq, health, "127.0.0.1:9877"]}

  broker-0:
    <<: *broker
    environment: {<<: *group, ESCROWMQ_brokerId: "0", ESCROWMQ_listenPort: "10911", ESCROWMQ_httpPort: "8080"}
    volumes: ["broker-0:/var/lib/escrowmq"]
    healthcheck: {test: [CMD, escrowmq, health, "http://127.0.0.1:8080/readyz"]}

  broker-1:
    <<: *broker
    environment: {<<: *group, ESCROWMQ_brokerId: "1", ESCROWMQ_listenPort: "10921", ESCROWMQ_httpPort: "8081"}
    volumes: ["broker-1:/var/lib/escrowmq"]
    healthcheck: {test: [CMD, escrowmq, health, "http://127.0.0.1:8081/readyz"]}

  broker-2:
    <<: *broker
    environment: {<<: *group, ESCROWMQ_brokerId: "2", ESCROWMQ_listenPort: "10931", ESCROWMQ_httpPort: "8082"}
    volumes: ["broker-2:/var/lib/escrowmq"]
    healthcheck: {test: [CMD, escrowmq, health, "http://127.0.0.1:8082/readyz"]}

volumes:
  broker-0:
  broker-1:
  broker-2:
