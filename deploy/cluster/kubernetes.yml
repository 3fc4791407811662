# Three nodes, on a Kafka and a bucket that you already have. Set the image, the brokers and the store below, then:
#
#   kubectl create secret generic sigmawatch --from-literal=token=... --from-file=kafka.properties
#   kubectl apply -f deploy/cluster/kubernetes.yml
#
# kafka.properties holds the TLS and SASL settings, and may be empty. The bucket's keys come from the pods'
# identity, or from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the same secret.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sigmawatch
data:
  monitor.toml: |
    kafka = "kafka-bootstrap:9092"
    cluster = "sigmawatch"
    store = "s3://your-bucket/sigmawatch?region=eu-west-1"
    kafka_config = "/etc/sigmawatch-secret/kafka.properties"
    max_memory = "10GiB" # of the whole cluster: two nodes must be able to hold it
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sigmawatch
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: sigmawatch }
  template:
    metadata:
      labels: { app: sigmawatch }
    spec:
      terminationGracePeriodSeconds: 90 # to hand the partitions over
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: sigmawatch }
      containers:
        - name: sigmawatch
          image: registry.example.com/sigmawatch:0.2.0 # built from deploy/Dockerfile
          ports:
            - { name: http, containerPort: 8750 }
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - { name: MONITOR_ADVERTISE, value: "http://$(POD_IP):8750" }
            - { name: MONITOR_CONFIG, value: /etc/sigmawatch/monitor.toml }
            - name: MONITOR_TOKEN
              valueFrom: { secretKeyRef: { name: sigmawatch, key: token } }
            - name: AWS_ACCESS_KEY_ID
              valueFrom: { secretKeyRef: { name: sigmawatch, key: AWS_ACCESS_KEY_ID, optional: true } }
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: { secretKeyRef: { name: sigmawatch, key: AWS_SECRET_ACCESS_KEY, optional: true } }
          resources:
            requests: { cpu: "1", memory: 7Gi }
            limits: { memory: 7Gi }
          startupProbe: # a new pod compiles its kernels first
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            - { name: config, mountPath: /etc/sigmawatch }
            - { name: secret, mountPath: /etc/sigmawatch-secret }
      volumes:
        - { name: scratch, emptyDir: {} } # a node keeps nothing that Kafka and the store do not have
        - { name: tmp, emptyDir: {} }
        - { name: config, configMap: { name: sigmawatch } }
        - { name: secret, secret: { secretName: sigmawatch } }
---
apiVersion: v1
kind: Service # for senders and people; Prometheus must scrape each pod
metadata:
  name: sigmawatch
spec:
  selector: { app: sigmawatch }
  ports:
    - { name: http, port: 8750, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sigmawatch
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: sigmawatch }
