// Package cloudprovider says whether the components of a Kubernetes cluster will start, now
// and after an upgrade, and gets the cloud settings of RKE2 and K3s right: the external
// cloud controller manager and CSI driver, and the way there from an in-tree provider.
//
// The input is a [Config], which is a node's files or a Rancher cluster's settings, a
// [Snapshot] of a running cluster, or the manifests of kubeadm and Cluster API. Package
// inspector reads the first two.
//
//   - [Gates] and [AllGates] list what a version recognises.
//   - [Check], [CheckFiles] and [Diagnose] say whether every component starts and agrees
//     with the others, now and after an upgrade.
//   - [PlanSetup] gives a cloud's whole set-up, and the smallest edit that leads to it.
//   - [PlanConfigMigration] and [PlanMigration] give the way to a later version.
//
// An edit is a list of [Change] values. [EditFile] makes them in a file, and
// [Change.ApplyTo] in a Rancher cluster.
//
// # Versions
//
// A version is written as the distribution prints it: v1.23.4+rke2r1 or
// v1.28.11+k3s2. Without a patch number, as in 1.30 or 1.30+k3s, it means the
// newest patch. Without a suffix it is of the distribution that the input is of.
package cloudprovider
