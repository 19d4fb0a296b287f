// Package api holds the custom resources. Its comments are what kubectl explain
// shows; after an edit, run make docs.
//
// +kubebuilder:object:generate=true
// +groupName=sub.sub.github.io
// +versionName=v1alpha1
package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 object crd paths=. output:crd:dir=../crds

// Group is the resources' API group, and the prefix of sub's labels and annotations.
const Group = "sub.sub.github.io"

const (
	// UsableLabel lets the Fleets of its namespace read a Secret, if it is "true".
	UsableLabel = Group + "/usable"
	// FleetLabel has the name of the Fleet that a slice or a Lease belongs to.
	FleetLabel = Group + "/fleet"
	// FolderAnnotation puts a ConfigMap's files into a folder of the Fleet's tree.
	FolderAnnotation = Group + "/folder"
)

// Version is the one that is served and stored.
var Version = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

// AddToScheme makes the resources known to a client.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(Version, &Fleet{}, &FleetList{}, &FleetSlice{}, &FleetSliceList{}, &Resolution{}, &ResolutionList{})
	metav1.AddToGroupVersion(scheme, Version)
}
