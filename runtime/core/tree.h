/* An AVL tree whose nodes lie inside their owners. Keys may repeat. */
#pragma once
#include "core/support.h"

typedef struct o2c_node {
  struct o2c_node *child[2];
  o2c_address key;
  int height;
} o2c_node;

static int o2c_height(const o2c_node *node) { return node ? node->height : 0; }

static void o2c_measure(o2c_node *node) {
  const int left = o2c_height(node->child[0]), right = o2c_height(node->child[1]);
  node->height = 1 + (left > right ? left : right);
}

/* Lifts the child on that side into the node's place. */
static o2c_node *o2c_rotate(o2c_node *node, int side) {
  o2c_node *lifted = node->child[side];
  node->child[side] = lifted->child[!side];
  lifted->child[!side] = node;
  o2c_measure(node);
  o2c_measure(lifted);
  return lifted;
}

static o2c_node *o2c_balance(o2c_node *node) {
  const int lean = o2c_height(node->child[1]) - o2c_height(node->child[0]), side = lean > 0;
  if (lean >= -1 && lean <= 1) {
    o2c_measure(node);
    return node;
  }
  o2c_node *tall = node->child[side];
  if (o2c_height(tall->child[!side]) > o2c_height(tall->child[side])) node->child[side] = o2c_rotate(tall, !side);
  return o2c_rotate(node, side);
}

/* Nodes with equal keys are ordered by their own addresses, so that each can be found again. */
static int o2c_side_for(const o2c_node *root, const o2c_node *node) {
  return node->key != root->key ? node->key > root->key : (o2c_address)node > (o2c_address)root;
}

static void o2c_tree_insert(o2c_node **root, o2c_node *node) {
  if (*root) {
    o2c_tree_insert(&(*root)->child[o2c_side_for(*root, node)], node);
    *root = o2c_balance(*root);
  } else {
    node->child[0] = node->child[1] = NULL;
    node->height = 1;
    *root = node;
  }
}

static void o2c_tree_remove(o2c_node **root, o2c_node *node) {
  if (*root != node) {
    o2c_tree_remove(&(*root)->child[o2c_side_for(*root, node)], node);
    *root = o2c_balance(*root);
  } else if (!node->child[0] || !node->child[1]) {
    *root = node->child[!node->child[0]];
  } else {
    o2c_node *next = node->child[1];
    while (next->child[0]) next = next->child[0];
    o2c_tree_remove(&node->child[1], next);
    next->child[0] = node->child[0];
    next->child[1] = node->child[1];
    *root = o2c_balance(next);
  }
}

static o2c_node *o2c_at_or_before(o2c_node *node, o2c_address key) {
  o2c_node *best = NULL;
  for (; node; node = node->child[node->key <= key])
    if (node->key <= key) best = node;
  return best;
}

static o2c_node *o2c_at_or_after(o2c_node *node, o2c_address key) {
  o2c_node *best = NULL;
  for (; node; node = node->child[node->key < key])
    if (node->key >= key) best = node;
  return best;
}

static o2c_node *o2c_tree_find(o2c_node *root, o2c_address key) {
  o2c_node *node = o2c_at_or_after(root, key);
  return node && node->key == key ? node : NULL;
}
