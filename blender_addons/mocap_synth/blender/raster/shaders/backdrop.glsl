// The floor texture and the background image. mocap_synth/scene/backdrop.py defines the projection.
// vertex
void main()
{
  vec2 screen_uv = vec2(corner.x, mix(row_range.x, row_range.y, corner.y));
  ray = (uv_to_ray * vec4(screen_uv, 1.0, 0.0)).xyz;
  gl_Position = vec4(screen_uv * 2.0 - 1.0, 0.0, 1.0);
}
// fragment
void main()
{
  // For a ray above the horizon, the clamp gives a point that is effectively at infinity.
  vec3 floor_point = camera_position + ray * (camera_position.z / max(-ray.z, 1e-5));
  vec3 offset = floor_point - centre;
  vec3 projected_point = (projector * vec4(offset, 0.0)).xyz;
#ifdef IS_PANORAMA
  vec2 background_uv = vec2(-atan(projected_point.y, projected_point.x) / 6.2831853,
                            atan(projected_point.z, length(projected_point.xy)) / 3.1415927);
  background_uv += 0.5;
#else
  // A photo is mirrored beyond its edges.
  vec2 photo_uv = projected_point.xy / max(abs(projected_point.z), 1e-6);
  vec2 background_uv = abs(mod(photo_uv + 1.0, 2.0) - 1.0);
#endif
  vec3 colour = vec3(0.0);
#ifdef HAS_BACKGROUND_TEXTURE
  colour = texture(background_texture, background_uv).rgb;
#endif
#ifdef HAS_FLOOR_TEXTURE
  // floor_parameters: tile size, fade start and fade end in metres, then the mipmap bias.
  float floor_weight = 1.0 - smoothstep(floor_parameters.y, floor_parameters.z, length(offset.xy));
  vec2 floor_uv = floor_point.xy / floor_parameters.x;
  colour = mix(colour, texture(floor_texture, floor_uv, floor_parameters.w).rgb, floor_weight);
#endif
  output_colour = vec4(colour * gain, 1.0);
}
