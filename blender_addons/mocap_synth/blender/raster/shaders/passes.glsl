// The depth, optical flow to the next frame, part index and normal at each pixel centre.
// vertex
void main()
{
  uv_part_height = vec4(uv, part_index, position.z);
  view_normal = (world_to_camera * vec4(normal, 0.0)).xyz;
  view_position = (world_to_camera * vec4(position, 1.0)).xyz;
  gl_Position = world_to_clip * vec4(position, 1.0);
  clip_xyw = gl_Position.xyw;
  next_clip_xyw = (next_world_to_clip * vec4(next_position, 1.0)).xyw;
}
// fragment
void main()
{
  if (texture(albedo_texture, fract(uv_part_height.xy)).a < 0.5 || uv_part_height.w < 0.0) {
    discard;
  }
  vec2 flow = (next_clip_xyw.xy / next_clip_xyw.z - clip_xyw.xy / clip_xyw.z) * half_image_size;
  output_geometry = vec4(view_position.z, flow, uv_part_height.z);
  // The normal of a back face is flipped towards the camera.
  vec3 face_normal = cross(dFdy(view_position), dFdx(view_position));
  bool is_back_face = dot(view_normal, face_normal) < 0.0;
  output_normal = vec4(normalize(is_back_face ? -view_normal : view_normal), 1.0);
}
