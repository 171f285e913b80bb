package rancherapi

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RKEConfig configures an RKE2 or K3s cluster.
type RKEConfig struct {
	// MachineGlobalConfig is config.yaml for every node. Rancher passes on only
	// strings, booleans and lists, under keys that it knows.
	MachineGlobalConfig Values `json:"machineGlobalConfig,omitempty"`
	// MachineSelectorConfig is laid over it in order, a whole key at a time.
	MachineSelectorConfig []SelectorConfig `json:"machineSelectorConfig,omitempty"`
	MachineSelectorFiles  []SelectorFiles  `json:"machineSelectorFiles,omitempty"`
	// ChartValues holds Helm values by the name of a bundled chart.
	ChartValues        Values `json:"chartValues,omitempty"`
	AdditionalManifest string `json:"additionalManifest,omitempty"`

	Registries      Registries      `json:"registries,omitzero"`
	Etcd            Etcd            `json:"etcd,omitzero"`
	UpgradeStrategy UpgradeStrategy `json:"upgradeStrategy,omitzero"`
	Networking      Networking      `json:"networking,omitzero"`
	DataDirectories DataDirectories `json:"dataDirectories,omitzero"`
	// ProvisionGeneration restarts every node when raised. It is never lowered.
	ProvisionGeneration int64 `json:"provisionGeneration,omitempty"`

	MachinePools        []MachinePool           `json:"machinePools,omitempty"`
	MachinePoolDefaults PoolDefaults            `json:"machinePoolDefaults,omitzero"`
	InfrastructureRef   *corev1.ObjectReference `json:"infrastructureRef,omitempty"`

	// Triggers are ignored in a declaration, so that an old file cannot set one off.
	Triggers
}

// Triggers start one-shot operations when their generation changes.
type Triggers struct {
	EtcdSnapshotCreate   Trigger        `json:"etcdSnapshotCreate,omitzero"`
	EtcdSnapshotRestore  RestoreTrigger `json:"etcdSnapshotRestore,omitzero"`
	RotateCertificates   RotateTrigger  `json:"rotateCertificates,omitzero"`
	RotateEncryptionKeys Trigger        `json:"rotateEncryptionKeys,omitzero"`
}

// Trigger is an operation without arguments.
type Trigger struct {
	Generation int64 `json:"generation,omitempty"`
}

// RestoreTrigger restores an etcd snapshot.
type RestoreTrigger struct {
	Trigger
	Name             string `json:"name,omitempty"`
	RestoreRKEConfig string `json:"restoreRKEConfig,omitempty"`
}

// RotateTrigger rotates the certificates of some services, or of all.
type RotateTrigger struct {
	Trigger
	Services []string `json:"services,omitempty"`
}

// SelectorConfig is config.yaml for the machines that match. No selector matches all.
type SelectorConfig struct {
	MachineLabelSelector *metav1.LabelSelector `json:"machineLabelSelector,omitempty"`
	Config               Values                `json:"config,omitempty"`
}

// SelectorFiles are files for the machines that match.
type SelectorFiles struct {
	MachineLabelSelector *metav1.LabelSelector `json:"machineLabelSelector,omitempty"`
	FileSources          []FileSource          `json:"fileSources,omitempty"`
}

// FileSource is a Secret or a ConfigMap in the cluster's namespace.
type FileSource struct {
	Secret    FileObject `json:"secret,omitzero"`
	ConfigMap FileObject `json:"configMap,omitzero"`
}

// FileObject says which keys of an object become files.
type FileObject struct {
	Name               string     `json:"name,omitempty"`
	Items              []FileItem `json:"items,omitempty"`
	DefaultPermissions string     `json:"defaultPermissions,omitempty"`
}

// FileItem is one file. Changing a dynamic one restarts nothing.
type FileItem struct {
	Key         string `json:"key"`
	Path        string `json:"path"`
	Dynamic     bool   `json:"dynamic,omitempty"`
	Permissions string `json:"permissions,omitempty"`
	Hash        string `json:"hash,omitempty"`
}

// Registries configures containerd. Both maps are keyed by host.
type Registries struct {
	Mirrors map[string]Mirror         `json:"mirrors,omitempty"`
	Configs map[string]RegistryConfig `json:"configs,omitempty"`
}

// Mirror says where to pull a registry's images from instead.
type Mirror struct {
	Endpoints []string          `json:"endpoint,omitempty"`
	Rewrites  map[string]string `json:"rewrite,omitempty"`
}

// RegistryConfig says how to talk to a registry. Its Secrets are in the
// cluster's namespace.
type RegistryConfig struct {
	AuthConfigSecretName string `json:"authConfigSecretName,omitempty"`
	TLSSecretName        string `json:"tlsSecretName,omitempty"`
	CABundle             []byte `json:"caBundle,omitempty"`
	InsecureSkipVerify   bool   `json:"insecureSkipVerify,omitempty"`
}

// Etcd schedules snapshots.
type Etcd struct {
	DisableSnapshots     bool   `json:"disableSnapshots,omitempty"`
	SnapshotScheduleCron string `json:"snapshotScheduleCron,omitempty"`
	SnapshotRetention    int    `json:"snapshotRetention,omitempty"`
	S3                   S3     `json:"s3,omitzero"`
}

// S3 is where snapshots are copied to.
type S3 struct {
	Endpoint      string `json:"endpoint,omitempty"`
	EndpointCA    string `json:"endpointCA,omitempty"`
	SkipSSLVerify bool   `json:"skipSSLVerify,omitempty"`
	Bucket        string `json:"bucket,omitempty"`
	Region        string `json:"region,omitempty"`
	Folder        string `json:"folder,omitempty"`
	Retention     int    `json:"retention,omitempty"`
	// CloudCredentialName is written like [ClusterSpec.CloudCredentialSecretName].
	CloudCredentialName string `json:"cloudCredentialName,omitempty"`
}

// UpgradeStrategy paces restarts. A concurrency is a count or a percentage;
// empty means 1 and "0" means no limit.
type UpgradeStrategy struct {
	ControlPlaneConcurrency  string       `json:"controlPlaneConcurrency,omitempty"`
	ControlPlaneDrainOptions DrainOptions `json:"controlPlaneDrainOptions,omitzero"`
	WorkerConcurrency        string       `json:"workerConcurrency,omitempty"`
	WorkerDrainOptions       DrainOptions `json:"workerDrainOptions,omitzero"`
}

// DrainOptions say how a node is drained before it restarts. Times are seconds.
type DrainOptions struct {
	Enabled                         bool        `json:"enabled,omitempty"`
	Force                           bool        `json:"force,omitempty"`
	IgnoreDaemonSets                *bool       `json:"ignoreDaemonSets,omitempty"`
	IgnoreErrors                    bool        `json:"ignoreErrors,omitempty"`
	DeleteEmptyDirData              bool        `json:"deleteEmptyDirData,omitempty"`
	DisableEviction                 bool        `json:"disableEviction,omitempty"`
	GracePeriod                     int         `json:"gracePeriod,omitempty"`
	Timeout                         int         `json:"timeout,omitempty"`
	SkipWaitForDeleteTimeoutSeconds int         `json:"skipWaitForDeleteTimeoutSeconds,omitempty"`
	PreDrainHooks                   []DrainHook `json:"preDrainHooks,omitempty"`
	PostDrainHooks                  []DrainHook `json:"postDrainHooks,omitempty"`
}

// DrainHook makes a drain wait for an annotation.
type DrainHook struct {
	Annotation string `json:"annotation,omitempty"`
}

// Networking says how probes reach a node: "ipv4", "ipv6" or "dual".
type Networking struct {
	StackPreference string `json:"stackPreference,omitempty"`
}

// DataDirectories cannot be changed once the cluster exists.
type DataDirectories struct {
	SystemAgent  string `json:"systemAgent,omitempty"`
	Provisioning string `json:"provisioning,omitempty"`
	K8sDistro    string `json:"k8sDistro,omitempty"`
}

// PoolDefaults apply to pools that set nothing themselves.
type PoolDefaults struct {
	HostnameLengthLimit int `json:"hostnameLengthLimit,omitempty"`
}
