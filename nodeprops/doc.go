// Package nodeprops keeps the labels, annotations and taints of Nodes right.
//
// A control-plane Node that is deleted and registered again by its kubelet
// comes back without the label and taint that kubeadm gave it. One whose join
// failed looks the same, and labelling that one would hide the failure. [PlanSync] tells the two
// apart by a record that it keeps off the Node, and restores only the first.
//
// It also applies [Rules]. It removes only what it has set, and leaves alone
// what Cluster API, the kubelet and other controllers own. Where sources
// disagree it says so, and follows this order:
//
//  1. what another controller owns
//  2. rules
//  3. a KubeadmConfig's nodeRegistration, or a Rancher Machine's roles
//  4. kubeadm's defaults for the Node's version
//
// Nothing that a kubelet can write makes it remove or change a taint, or a label
// that NodeRestriction protects. It also reports taints that should have gone.
//
// [PlanPolicy] writes an admission policy that taints a Node as it registers.
//
// This package only plans. Package patcher reads and writes a cluster once, and
// package keeper does so continually, inside a controller manager.
package nodeprops
